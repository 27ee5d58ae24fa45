"""Steps over the days of the week start on the wrong day when they are counted from a Sunday."""

from datetime import datetime

from croniter import croniter


def next_day(expression, day):
    return croniter(expression, datetime(2026, 6, day), expand_from_start_time=True).get_next(datetime).day


def test_days_of_the_month():
    assert next_day("0 0 */5 * *", 3) == 8


def test_one_weekday():
    assert next_day("0 0 * * 3", 7) == 10


def test_from_monday():
    assert next_day("0 0 * * */2", 1) == 3


def test_from_tuesday():
    assert next_day("0 0 * * */2", 2) == 4


def test_from_wednesday():
    assert next_day("0 0 * * */3", 3) == 6


def test_from_sunday():
    assert next_day("0 0 * * */2", 7) == 9
