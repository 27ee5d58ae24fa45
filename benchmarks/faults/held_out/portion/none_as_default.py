"""`pop` raises `KeyError` for a missing key if the default is None."""

import portion
import pytest


def grades():
    return portion.IntervalDict({portion.closedopen(0, 50): "fail", portion.closed(50, 100): "pass"})


def test_present_key():
    assert grades().pop(70) == "pass"


def test_key_is_removed():
    table = grades()
    table.pop(20)
    assert 20 not in table


def test_missing_key():
    with pytest.raises(KeyError):
        grades().pop(120)


def test_missing_key_with_a_default():
    assert grades().pop(120, "unknown") == "unknown"


def test_present_key_with_none():
    assert grades().pop(20, None) == "fail"


def test_missing_key_with_none():
    assert grades().pop(120, None) is None
