"""What all questions share: a source for the length of the call, and the reading of common arguments."""

import functools
import re
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from typing import Concatenate, ParamSpec, TypeVar

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.times import age_in_seconds, parse_time
from crumbs_core.storage.files.index.database import avoid_store, discard_indexes
from crumbs_core.storage.files.layout import Store
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._source import Source

MAX_LIMIT = 200
MAX_QUERY = 1000

P = ParamSpec("P")
T = TypeVar("T")


def question(answer: Callable[Concatenate[Source, P], T]) -> Callable[Concatenate[Store | Source, P], T]:
    """Turn a function of a `Source` into one of a `Store`, which survives a corrupt index or a full disk.

    One question asks another by passing on its `Source`.
    """

    @functools.wraps(answer)
    def ask(store: Store | Source, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if isinstance(store, Source):
            return answer(store, *args, **kwargs)
        for remedy in (discard_indexes, avoid_store, None):
            try:
                with closing(Source(store)) as source:
                    return answer(source, *args, **kwargs)
            except sqlite3.DatabaseError as error:
                if remedy is None:
                    raise StoreError(
                        f"The index of {store.path} cannot be built: {error}. Is the disk full?"
                    ) from error
                remedy(store)
            except OSError as error:
                raise StoreError(
                    f"The store at {store.path} cannot be read: {error}. Check its permissions."
                ) from error
        raise AssertionError("the last attempt returns or raises")

    return ask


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


def text_argument(text: str | None, argument: str) -> str | None:
    """A query or filter, as text that SQLite and a reply can hold."""
    if text and len(text) > MAX_QUERY:
        raise CrumbsError(f"{argument} has {len(text)} characters, and may have {MAX_QUERY}. Shorten it.")
    return text.encode("utf-8", "replace").decode() if text else None


def event_argument(bundle: Bundle, given: int | str, argument: str) -> Event:
    """The event that `e7` or `7` names."""
    number = re.fullmatch(r"\[?e?([0-9]{1,18})\]?", str(given).strip().lower())
    if not number:
        raise CrumbsError(f"{argument} must name an event, as e7 or 7; not {quote(str(given), 40)}.")
    if int(number[1]) not in bundle.by_seq:
        last = max(bundle.by_seq, default=0)
        raise CrumbsError(f"This bundle has no event e{number[1]} that can be read. Its events go from e1 to e{last}.")
    return bundle.by_seq[int(number[1])]


def bad_cursor(cursor: str) -> CrumbsError:
    """The error for a cursor that no reply gave."""
    return CrumbsError(f"{quote(cursor, 40)} is no cursor of this tool. Copy it from the last reply, or leave it out.")
