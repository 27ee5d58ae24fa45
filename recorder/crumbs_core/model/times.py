"""Times are seconds since the epoch in memory, and RFC 3339 in UTC in files."""

import functools
import re
from datetime import UTC, datetime

_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d|w)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def format_time(seconds: float) -> str:
    """Return a time such as `2026-03-02T10:15:04.123456Z`. The width is fixed, so these strings sort by time."""
    whole, fraction = divmod(round(seconds * 1e6), 10**6)
    return f"{_second(whole)}.{str(fraction).zfill(6)}Z"


@functools.lru_cache(maxsize=64)
def _second(whole: int) -> str:
    return datetime.fromtimestamp(whole, UTC).isoformat()[:19]


def parse_time(text: str) -> float:
    """Read an RFC 3339 time or a date; with no zone it is UTC. Raises ValueError."""
    moment = datetime.fromisoformat(text.upper())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def age_in_seconds(text: str) -> float | None:
    """Return the seconds in an age such as `2h`, or None if the text is not an age."""
    age = _AGE.fullmatch(text.strip())
    return float(age[1]) * _SECONDS[age[2]] if age else None
