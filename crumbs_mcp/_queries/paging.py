"""Cursors over rows that are ordered by time, the newest first. New rows do not shift the pages."""

import re

from crumbs_core.storage.interface import PageStart
from crumbs_mcp._queries.arguments import bad_cursor


def read_cursor(cursor: str | None) -> PageStart | None:
    """Where a page starts."""
    if not cursor:
        return None
    match = re.fullmatch(r"([0-9]{1,18})-([0-9]{1,9})", cursor.strip())
    if not match:
        raise bad_cursor(cursor)
    return int(match[1]), int(match[2])


def next_cursor(start: PageStart | None, times: list[int], shown: int) -> str | None:
    """The cursor of the next page, given the times of this page's rows and of at least one more, if there is one."""
    if shown >= len(times):
        return None
    earlier = start[1] if start and start[0] == times[shown] else 0
    return f"{times[shown]}-{earlier + times[:shown].count(times[shown])}"
