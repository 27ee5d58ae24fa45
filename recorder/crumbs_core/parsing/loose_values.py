"""Values from files that many programs write, each a little differently. What cannot be read counts as absent."""

import math
import re
from typing import Any

from crumbs_core.model.times import parse_time
from crumbs_recorder._shared.snapshot import plain_text

# Colours, cursor moves, titles and links, and the marks that Buildkite and Jenkins hide in a line.
_TERMINAL_CODES = re.compile(
    r"\x1b(?:\[8mha:[^\x1b]*|\[[0-?]*[ -/]*[@-~]|[\]_][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78cM])|\0+"
)


def without_codes(given: str) -> str:
    return _TERMINAL_CODES.sub("", given) if "\x1b" in given or "\0" in given else given


def text(given: Any, limit: int = 20_000) -> str:
    """A string without terminal codes, cut with a marker at the limit."""
    return plain_text(without_codes(given), limit) if isinstance(given, str) else ""


def number(given: Any) -> float | None:
    """A finite number, also if it was written as a string."""
    try:
        found = float(given)
    except (TypeError, ValueError, OverflowError):
        return None
    return found if math.isfinite(found) else None


def moment(given: Any) -> float | None:
    """The seconds of an ISO 8601 time, which is in UTC if it has no zone."""
    try:
        return parse_time(text(given).strip().removesuffix("UTC").removesuffix("GMT").strip())
    except (ValueError, OverflowError):
        return None


def one_or_many(value: Any) -> list[Any]:
    """A list, where a file may have a single item in its place."""
    return value if isinstance(value, list) else [value]
