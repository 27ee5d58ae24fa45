"""Seeded damage to good input. `FUZZ_ROUNDS=5000 pytest tests/fuzz` searches longer, and `FUZZ_SEED` elsewhere."""

import copy
import json
import os
import random
import re

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "8"))
SEED = os.environ.get("FUZZ_SEED", "")

_VALUES = [None, True, 0, -1, 1.5, 1e308, -1e308, 2**64, 10**400, float("nan"), float("inf"), "1e999", "-5", "²"]
_VALUES += ["", " ", "x", "\0", "\ud800", "é" * 300, "<secret>", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59Z"]
_VALUES += [[], {}, [None], [[]], [{}], {"": None}, ["x"], {"type": []}, '{"a": 1}', "[1]", "http://[", "a\nb"]
_PIECES = [
    *"\"'`()[]{}<>\\/,;:.=$%#@*-+|& \t\r\n\0\x1b",
    "é",
    "İ",
    "²",
    "٣",
    "\u2028",
    "9" * 30,
    "--",
    "/*",
    "<<",
    "&#0;",
]


def damaged(sample, name, rounds=ROUNDS):
    """Copies of a JSON value, a text or bytes, each changed in a few places."""
    for number in range(rounds):
        dice = random.Random(f"{SEED} {name} {number}")
        changed = copy.deepcopy(sample)
        for _ in range(dice.choice((1, 1, 2, 4))):
            changed = _change(changed, dice)
        yield changed


def as_json(document):
    return json.dumps(document).encode()


def _change(value, dice):
    if isinstance(value, bytes):
        return _edit(value.decode("latin-1"), dice).encode("latin-1", "replace")
    if isinstance(value, str):
        return _edit(value, dice)
    if places := list(_places(value)):
        (holder, key), (other, its_key) = dice.choice(places), dice.choice(places)
        way = dice.random()
        if way < 0.15:
            del holder[key]
        elif way < 0.3:
            holder[key] = copy.deepcopy(other[its_key])
        elif way < 0.45 and isinstance(holder[key], str):
            holder[key] = _edit(holder[key], dice)
        else:
            holder[key] = copy.deepcopy(dice.choice(_VALUES))
    return value


def _places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from _places(item)


def _edit(text, dice):
    """Cut, drop, repeat, move or replace a few words or signs."""
    parts = re.findall(r"(?s)\w+|.", text) or [""]
    start, elsewhere = dice.randrange(len(parts)), dice.randrange(len(parts))
    end = start + dice.choice((0, 1, 1, 2, 5, len(parts)))
    put = dice.choice(([], [dice.choice(_PIECES)], parts[start:end] * 3, parts[elsewhere : elsewhere + 3]))
    return "".join([*parts[:start], *put, *parts[end:]])
