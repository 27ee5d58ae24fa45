"""A day that its month never has raises an error, although the day of the week could still match."""

from datetime import datetime

from croniter import croniter


def next_day(expression):
    return croniter(expression, datetime(2026, 1, 10)).get_next(datetime).date().isoformat()


def test_day_of_month():
    assert next_day("0 0 15 * *") == "2026-01-15"


def test_day_of_week():
    assert next_day("0 0 * 2 0") == "2026-02-01"


def test_either_day():
    assert next_day("0 0 3 2 5") == "2026-02-03"


def test_last_of_a_long_month():
    assert next_day("0 0 31 3 0") == "2026-03-01"


def test_leap_day():
    assert next_day("0 0 29 2 *") == "2028-02-29"


def test_impossible_day_or_sunday():
    assert next_day("0 0 31 2 0") == "2026-02-01"
