"""Our own wording of times, counts, citations and calls."""

from collections.abc import Iterable
from datetime import UTC, datetime

from crumbs_mcp._escaping import to_json
from crumbs_mcp._render.quoting import name

NAMES_SHOWN = 10
_CITED = 3
_LONGEST_ARGUMENTS = 120
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


def moment(seconds: float) -> str:
    """`2026-03-02 10:15:04Z`."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def duration(milliseconds: float) -> str:
    """`0.4 ms`, `35 ms`, `9.0 s`, `12 min`, `3.5 h` or `4 days`."""
    seconds = milliseconds / 1000
    if milliseconds < 1:
        return f"{milliseconds:.1f} ms"
    if seconds < 0.9995:  # above that, it would round to 1000 ms
        return f"{milliseconds:.0f} ms"
    if seconds < 2 * _MINUTE:
        return f"{seconds:.1f} s"
    if seconds < 2 * _HOUR:
        return f"{seconds / _MINUTE:.0f} min"
    return f"{seconds / _HOUR:.1f} h" if seconds < 2 * _DAY else f"{seconds / _DAY:.0f} days"


def size(number: float) -> str:
    """`1.4 kB`, `30.2 MB` or `5.0 GB`."""
    if number >= 1e9:
        return f"{number / 1e9:.1f} GB"
    return f"{number / 1e6:.1f} MB" if number >= 1e6 else f"{number / 1e3:.1f} kB"


def status(status: str) -> str:
    """A run's status, with `FAILED` in capitals."""
    return status.upper() if status == "failed" else status


def times(number: int) -> str:
    """` (3 times)`, or nothing for one."""
    return f" ({number} times)" if number > 1 else ""


def count(number: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2 rows`."""
    return f"{number:.0f} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 4) -> str:
    """`a, b and 3 more`, with each item once."""
    unique = list(dict.fromkeys(items))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def some_names(names: list[str]) -> str:
    """Return `api, shop`, `none`, or the first `NAMES_SHOWN` names and then `and more`."""
    first = ", ".join(name(text, 60) for text in names[:NAMES_SHOWN]) or "none"
    return f"{first} and more" if len(names) > NAMES_SHOWN else first


def cite(seqs: Iterable[int], bundle: str | None = None) -> str:
    """`[e7]`, `[e7, e9]`, `[e7, e9, e11 +20]`, or for another bundle `[9c01d2aa:e6]`."""
    numbers = list(dict.fromkeys(seqs))
    events = ", ".join(f"e{seq}" for seq in numbers[:_CITED])
    if len(numbers) > _CITED:
        events += f" +{len(numbers) - _CITED}"
    return f"[{bundle}:{events}]" if bundle else f"[{events}]"


def call(tool: str, **arguments: object) -> str:
    """A tool call for the agent to make next. Long arguments, which the agent gave itself, are not repeated."""
    given = {key: f"{key}={to_json(value)}" for key, value in arguments.items() if value not in (None, "")}
    if "cursor" in given and sum(len(text.encode()) for text in given.values()) > _LONGEST_ARGUMENTS:
        return f"{tool}({given['cursor']}) with the other arguments as before"
    return f"{tool}({', '.join(given.values())})"
