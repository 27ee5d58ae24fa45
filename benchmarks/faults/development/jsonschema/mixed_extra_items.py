"""Reporting additional items of different types raises TypeError."""

from jsonschema import Draft7Validator

POINT = Draft7Validator({"type": "array", "items": [{"type": "number"}] * 2, "additionalItems": False})


def errors(instance):
    return [error.validator for error in POINT.iter_errors(instance)]


def test_valid():
    assert errors([1, 2]) == []


def test_no_array():
    assert errors("1, 2") == ["type"]


def test_wrong_item():
    assert errors([1, "north"]) == ["type"]


def test_extra_item():
    assert errors([1, 2, 3]) == ["additionalItems"]


def test_extra_items():
    assert errors([1, 2, 3, 4]) == ["additionalItems"]


def test_mixed_extra_items():
    assert errors([1, 2, 3, "north"]) == ["additionalItems"]
