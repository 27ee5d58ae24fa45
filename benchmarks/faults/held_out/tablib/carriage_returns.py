"""CSV text whose lines end in a carriage return alone cannot be loaded."""

import tablib


def rows(text, kind="csv"):
    return list(tablib.Dataset().load(text, format=kind))


def test_line_feeds():
    assert rows("city,zone\nOslo,1\nBergen,2\n") == [("Oslo", "1"), ("Bergen", "2")]


def test_windows_line_ends():
    assert rows("city,zone\r\nOslo,1\r\n") == [("Oslo", "1")]


def test_quoted_comma():
    assert rows('city,zone\n"Oslo, east",1\n') == [("Oslo, east", "1")]


def test_short_row():
    assert rows("city,zone\nOslo\n") == [("Oslo", "")]


def test_tabs():
    assert rows("city\tzone\nOslo\t1\n", "tsv") == [("Oslo", "1")]


def test_carriage_returns():
    assert rows("city,zone\rOslo,1\rBergen,2\r") == [("Oslo", "1"), ("Bergen", "2")]
