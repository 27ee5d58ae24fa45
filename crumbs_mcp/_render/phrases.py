"""Our own wording of times, counts, citations and calls."""

from collections.abc import Iterable
from datetime import UTC, datetime

from crumbs_mcp._render.quoting import name, to_json

NAMES_SHOWN = 10
_LONGEST_ARGUMENTS = 120


def moment(seconds: float) -> str:
    """`2026-03-02 10:15:04Z`."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def duration(milliseconds: float) -> str:
    """`0.4 ms`, `35 ms`, `9.0 s`, `12 min`, `3.5 h` or `4 days`."""
    seconds = milliseconds / 1000
    if seconds < 0.9995:
        return f"{milliseconds:.1f} ms" if milliseconds < 1 else f"{milliseconds:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"


def size(number: float) -> str:
    """`1.4 kB`, `30.2 MB` or `5.0 GB`."""
    power = 3 if number >= 1e9 else 2 if number >= 1e6 else 1
    return f"{number / 1000**power:.1f} {' kMG'[power]}B"


def count(number: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2 rows`."""
    return f"{number:.0f} {noun if number == 1 else plural or noun + 's'}"


def some_names(names: list[str]) -> str:
    """Return `api, shop`, `none`, or the first `NAMES_SHOWN` names and then `and more`."""
    listed = ", ".join(name(text, 60) for text in names[:NAMES_SHOWN]) or "none"
    return f"{listed} and more" if len(names) > NAMES_SHOWN else listed


def cite(seqs: Iterable[int], bundle: str | None = None) -> str:
    """`[e7]`, `[e7, e9]`, `[e7, e9, e11 +20]`, or for another bundle `[9c01d2aa:e6]`."""
    numbers = list(dict.fromkeys(seqs))
    listed = ", ".join(f"e{seq}" for seq in numbers[:3]) + (f" +{len(numbers) - 3}" if len(numbers) > 3 else "")
    return f"[{bundle}:{listed}]" if bundle else f"[{listed}]"


def call(tool: str, **arguments: object) -> str:
    """A tool call for the agent to make next. Long arguments, which the agent gave itself, are not repeated."""
    given = {key: f"{key}={to_json(value)}" for key, value in arguments.items() if value not in (None, "")}
    if "cursor" in given and sum(len(text.encode()) for text in given.values()) > _LONGEST_ARGUMENTS:
        return f"{tool}({given['cursor']}) with the other arguments as before"
    return f"{tool}({', '.join(given.values())})"
