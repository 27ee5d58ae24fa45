"""`REMOVE_EXTRA` refuses an extra key if one of the schema's keys is an `Any`."""

import pytest
from voluptuous import REMOVE_EXTRA, Any, Invalid, Schema

PLAIN = Schema({"name": str, "phone": str}, extra=REMOVE_EXTRA)
EITHER = Schema({"name": str, Any("phone", "mobile"): str}, extra=REMOVE_EXTRA)


def test_known_keys():
    assert PLAIN({"name": "Ann", "phone": "12"}) == {"name": "Ann", "phone": "12"}


def test_extra_key_is_removed():
    assert PLAIN({"name": "Ann", "age": 30}) == {"name": "Ann"}


def test_first_alternative():
    assert EITHER({"name": "Ann", "phone": "12"}) == {"name": "Ann", "phone": "12"}


def test_second_alternative():
    assert EITHER({"mobile": "34"}) == {"mobile": "34"}


def test_wrong_type():
    with pytest.raises(Invalid):
        EITHER({"mobile": 34})


def test_extra_key_is_removed_beside_alternatives():
    assert EITHER({"mobile": "34", "age": 30}) == {"mobile": "34"}
