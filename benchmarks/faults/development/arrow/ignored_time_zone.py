"""`arrow.get` ignores `tzinfo` when it is given a date."""

from datetime import date, datetime

import arrow


def test_text():
    assert arrow.get("2021-06-01").isoformat() == "2021-06-01T00:00:00+00:00"


def test_text_with_zone():
    assert arrow.get("2021-06-01", tzinfo="Europe/Oslo").isoformat() == "2021-06-01T00:00:00+02:00"


def test_datetime():
    assert arrow.get(datetime(2021, 6, 1, 9)).isoformat() == "2021-06-01T09:00:00+00:00"


def test_date():
    assert arrow.get(date(2021, 6, 1)).isoformat() == "2021-06-01T00:00:00+00:00"


def test_date_and_zone():
    assert arrow.get(date(2021, 6, 1), "Europe/Oslo").isoformat() == "2021-06-01T00:00:00+02:00"


def test_date_with_zone():
    assert arrow.get(date(2021, 6, 1), tzinfo="Europe/Oslo").isoformat() == "2021-06-01T00:00:00+02:00"
