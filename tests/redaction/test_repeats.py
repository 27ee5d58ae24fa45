"""A list of records is masked as each of them would be alone, however they repeat."""

import random
import uuid

KEY = uuid.UUID("6f1c0b52-9a4e-4d7b-8c33-5e2a7d90b1f4")
RECORDS = [
    {"statement": "SELECT id FROM orders WHERE id = ?", "params": [1], "rows": [{"id": 1}]},
    {"statement": "SELECT id FROM orders WHERE id = ?", "params": [True], "rows": [{"id": 1.0}]},
    {"statement": "SELECT id FROM orders WHERE id = ?", "params": (1,), "rows": [{"id": b"1"}]},
    {"statement": "SELECT id FROM users WHERE password = ?", "params": ["tr0ub4dor&3"]},
    {"statement": "SELECT id FROM users WHERE password = ?", "params": [None]},
    {"statement": "SELECT id FROM users WHERE password = ?", "params": [float("inf")]},
    {"stripe_key": KEY},
    {"stripe_key": str(KEY)},
    {1: 2**70},
]


def test_repeats_are_masked_as_they_are_alone(redact):
    for seed in range(20):
        records = random.Random(seed).choices(RECORDS, k=30)
        known = {}
        together = redact(records, known=known)
        assert repr(together) == repr([redact(record, known=known) for record in records])


def test_a_later_secret_is_masked_in_every_repeat(redact):
    records = [{"note": "tried tr0ub4dor&3"}] * 3 + [{"password": "tr0ub4dor&3"}]
    assert redact(records) == [{"note": "tried <secret>"}] * 3 + [{"password": "<secret>"}]


def test_each_repeat_gets_its_own_copy(redact):
    record = {"rows": [1]}
    copies = redact([record] * 3)
    assert len({id(one["rows"]) for one in [record, *copies]}) == 4
