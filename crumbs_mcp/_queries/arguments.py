"""The arguments that several questions take: how the faces present them, and how their values are read."""

import re
import time
from typing import Annotated

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.times import age_in_seconds, parse_time
from crumbs_mcp._queries.declaration import Argument
from crumbs_mcp._render.budget import MAX_TOKENS, MIN_TOKENS
from crumbs_mcp._render.quoting import quote

MAX_LIMIT = 200
MAX_QUERY = 1000

BundleId = Annotated[str | None, Argument(tool_help="id, prefix, traceparent or latest", tool_default="latest")]
Cursor = Annotated[str | None, Argument("Go on where the last page ended.")]
Limit = Annotated[int, Argument(f"The rows on a page: {MAX_LIMIT} at most.")]
MaxTokens = Annotated[int, Argument(f"The limit on the text: {MIN_TOKENS} to {MAX_TOKENS}.")]
Everything = Annotated[bool, Argument("Print everything, with no page and no limit.", flag="--all", in_tool=False)]


def time_argument(text: str | None, argument: str, *, end_of_day: bool = False) -> float | None:
    """RFC 3339, a date, or an age such as `2h`, in epoch seconds. With `end_of_day` a date includes that day."""
    if not text:
        return None
    text = text.strip()
    if (age := age_in_seconds(text)) is not None:
        return max(0.0, time.time() - age)
    try:
        return parse_time(text) + (86_399.999999 if end_of_day and len(text) <= 10 else 0)
    except (ValueError, OverflowError):
        raise CrumbsError(
            f"{argument} must be a time (2026-03-02T10:15:00Z), a date, or an age such as 2h; not {quote(text, 40)}."
        ) from None


def limit_argument(limit: int) -> int:
    """A number of rows. More than the cap gets the cap, and the reply says where the rest is."""
    if not isinstance(limit, int) or limit < 1:
        raise CrumbsError(f"limit must be a whole number from 1 to {MAX_LIMIT}.")
    return min(limit, MAX_LIMIT)


def text_argument(text: str | None, argument: str, longest: int = MAX_QUERY) -> str | None:
    """A query or filter, as text that SQLite and a reply can hold."""
    if text and len(text) > longest:
        raise CrumbsError(f"{argument} has {len(text)} characters, and may have {longest}. Shorten it.")
    return text.encode("utf-8", "replace").decode() if text else None


def event_argument(bundle: Bundle, given: int | str, argument: str) -> Event:
    """The event that `e7` or `7` names."""
    number = re.fullmatch(r"\[?e?([0-9]{1,18})\]?", str(given).strip().lower())
    if not number:
        raise CrumbsError(f"{argument} must name an event, as e7 or 7; not {quote(str(given), 40)}.")
    if int(number[1]) not in bundle.by_seq:
        last = bundle.abridged.last if bundle.abridged else max(bundle.by_seq, default=0)
        raise CrumbsError(f"This bundle has no event e{number[1]} that can be read. Its events go from e1 to e{last}.")
    return bundle.by_seq[int(number[1])]


def bad_cursor(cursor: str) -> CrumbsError:
    """The error for a cursor that no reply gave."""
    return CrumbsError(f"{quote(cursor, 40)} is no cursor of this tool. Copy it from the last reply, or leave it out.")
