"""A zero with a capital exponent is refused as an invalid number."""

import pytest
import tomlkit
from tomlkit.exceptions import InvalidNumberError


def number(text):
    return tomlkit.parse(f"offset = {text}\n")["offset"]


def test_integer():
    assert number("12") == 12


def test_fraction():
    assert number("0.5") == 0.5


def test_capital_exponent():
    assert number("3E2") == 300


def test_zero_with_a_small_exponent():
    assert number("0e2") == 0


def test_leading_zero_is_refused():
    with pytest.raises(InvalidNumberError):
        number("012")


def test_zero_with_a_capital_exponent():
    assert number("0E2") == 0
