"""Times as logs and their exports write them."""

import functools
import re
import time
from datetime import UTC, datetime
from typing import Any, NamedTuple

from crumbs_core.model.times import parse_time

ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?"
ZONE = r"(?: ?Z\b| ?[+-]\d\d:?\d\d\b| UTC\b)"
SYSLOG_TIME = r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)?"
NUMERIC_DATE = re.compile(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-](?:\d\d){1,2},? +\d\d?:\d\d")
"""A date whose day may come before or after its month."""
_ISO = re.compile(rf"(?:[A-Z][a-z]{{2}} )?({ISO_TIME})(?![\d.,]*\s*[AP]M)({ZONE})?")
_SYSLOG = re.compile(SYSLOG_TIME)
_EPOCH = re.compile(r"(?:/Date\()?(\d{9,19}(?:\.\d+)?)(?:\)/)?")
_DATE_AND_CLOCK = re.compile(r"(?=.*\d:\d\d)(?=.*(?:\d{4}|\d[./-]\d\d?[./-]\d))")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d")
_DAY = 86_400
_NO_DATE = datetime(1600, 1, 1)


class Moment(NamedTuple):
    seconds: float
    zoned: bool
    """Whether the time is certain. One without a zone is taken as UTC."""


def moment_of(given: Any, day_first: bool | None = None) -> Moment | None:
    """None for what is no time, and for a date such as 01/02/2026 unless `day_first` says how to read it."""
    if not isinstance(given, str):
        return _from_epoch(given) if isinstance(given, int | float) else None
    if len(given) > 60:
        return None
    try:
        if iso := _ISO.match(given):
            clock, zone = iso.groups()
            return Moment(_minute(clock[:16], zone) + float(clock[17:].replace(",", ".")), zone is not None)
        if epoch := _EPOCH.fullmatch(given):
            return _from_epoch(float(epoch[1]))
        if _SYSLOG.fullmatch(given):
            whole, _, fraction = given.partition(".")
            return Moment(_in_latest_year(whole) + float(f"0.{fraction}"), False)
        return _spelled(given, day_first) if _DATE_AND_CLOCK.match(given) else None
    except (ValueError, ArithmeticError):
        return None


def is_ambiguous(given: Any) -> bool:
    """Whether it gives another time if its day and month are swapped."""
    date = NUMERIC_DATE.match(given) if isinstance(given, str) else None
    return date is not None and int(date[1]) != int(date[2]) and max(int(date[1]), int(date[2])) <= 12


def _from_epoch(count: float) -> Moment | None:
    """Seconds, or thousandths and so on of them: the unit that puts it in this century."""
    return next(
        (Moment(count / unit, True) for unit in (1, 10**3, 10**6, 10**9) if 9e8 * unit < count < 4e9 * unit), None
    )


@functools.lru_cache(64)
def _minute(given: str, zone: str | None) -> float:
    return parse_time(given + (zone or "").removesuffix("UTC").strip())


@functools.lru_cache(64)
def _in_latest_year(given: str) -> float:
    """Syslog leaves out the year, so it is the last in which that day has come."""
    now = time.time()
    year = datetime.fromtimestamp(now + _DAY, UTC).year
    for earlier in range(year, year - 9, -1):
        try:
            seconds = datetime.strptime(f"{earlier} {given}", "%Y %b %d %H:%M:%S").replace(tzinfo=UTC).timestamp()
        except ValueError:  # such as 29 February
            continue
        if seconds <= now + _DAY:
            return seconds
    raise ValueError(given)


@functools.lru_cache(64)
def _spelled(given: str, day_first: bool | None) -> Moment | None:
    from dateutil import parser

    if day_first is None and is_ambiguous(given):
        return None
    day_first = _DOTTED_DATE.match(given) is not None or bool(day_first and NUMERIC_DATE.match(given))
    # Kibana puts an @ before the clock. A zone's abbreviation is not unique, and counts as no zone.
    found = parser.parse(given.replace("@", ""), default=_NO_DATE, dayfirst=day_first, tzinfos=_offset_only)
    if found.year == _NO_DATE.year:
        return None
    return Moment(found.replace(tzinfo=found.tzinfo or UTC).timestamp(), found.tzinfo is not None)


def _offset_only(name: str, offset: int) -> Any:
    return offset
