"""A list of records is masked as each of them would be alone, however they repeat."""

import random
import uuid

from crumbs_redaction import Redactor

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


EVENTS = [
    {"route": "/a", "method": "GET", "url": "/a", "request_headers": {"host": "shop"}, "response_body": {"n": 1}},
    {"system": "sqlite", "statement": "SELECT * FROM t WHERE id = ?", "table": "t", "params": ["a"], "rows": ["b"]},
    {"system": "mysql", "statement": "SELECT * FROM users WHERE pin = ?", "table": "users", "params": [], "rows": []},
    {"system": "sqlite", "statement": "SELECT value FROM t WHERE key = ?", "params": ["colour"], "rows": ["red"]},
]
CHANGES = [
    *("users", "auth_token", "mysql", "ana@example.com", "password=tr0ub4dor&3", 4111111111111111, ["password"]),
    *({"cookie": "sid=x9Kd83jdLq0x7Gs1"}, [{"name": "Ann Miller", "key": "x9Kd83jdLq0x7Gs1", "value": "red"}]),
]


def test_an_event_is_masked_the_same_however_many_like_it_came_before():
    redactor, choose = Redactor("key"), random.Random(1).choice
    for _ in range(150):
        redactor._verdicts.templates.found.clear()
        usual = choose(EVENTS)
        for event in (*[usual] * 3, *(usual | {choose(list(usual)): choose(CHANGES)} for _ in range(3))):
            assert redactor.redact_each([event], [], {}) == [[redactor.redact(event)], []]


def test_a_known_secret_is_masked_in_the_fields_that_never_change():
    redactor, event = Redactor("key"), {"route": "/a", "method": "GET", "request_headers": {"x-note": "tr0ub4dor&3"}}
    assert [redactor.redact_each([event], [], {}) for _ in range(3)] == [[[event], []]] * 3
    [masked, _], labels = redactor.redact_each([event, {"password": "tr0ub4dor&3"}], ["tr0ub4dor&3"], {})
    assert (masked["request_headers"], labels) == ({"x-note": "<secret>"}, ["<secret>"])


def test_a_line_like_a_harmless_statement_is_still_read_where_it_differs():
    redactor = Redactor("key")
    for number in (17, 4711):
        line = f"SELECT * FROM orders WHERE id = {number}"
        assert redactor.redact(line) == line
        assert "hunter" not in redactor.redact(f"{line}; UPDATE users SET password = 'hunter{number}'")
        assert f"83{number}" not in redactor.redact(f"SELECT * FROM users WHERE password = 83{number}")
