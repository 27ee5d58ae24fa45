"""Times are seconds since the epoch in memory, and RFC 3339 in UTC in files."""

from datetime import UTC, datetime


def format_time(seconds: float) -> str:
    """`2026-03-02T10:15:04.123456Z`. The width is fixed, so these strings sort by time."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def parse_time(text: str) -> float:
    """Read an RFC 3339 time or a date; with no zone it is UTC. Raises ValueError."""
    moment = datetime.fromisoformat(text.upper())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
