"""The rows that the application fetches from a cursor."""

from __future__ import annotations

from _sqlite3 import Row
from collections.abc import Callable
from typing import Any

from crumbs_recorder._databases.queries import MAX_ROWS, Query
from crumbs_recorder._patching.guard import guarded

Unfold = tuple[Callable[[Any, str, Any, BaseException], None], str, Any]
"""A function that records a failure of a folded statement, with that statement and its parameters."""


class CursorResult:
    """Belongs to a cursor, and lets its query go when the cursor runs another statement or is dropped."""

    __slots__ = ("_unfold", "query")

    def __init__(self, query: Query | None, unfold: Unfold | None = None) -> None:
        self.query = query
        self._unfold = unfold

    def add(self, rows: list[Any], seconds: float, exhausted: bool) -> None:
        """Note rows that were fetched."""
        query = self.query
        if query is None:
            return
        try:
            if rows and type(rows[0]) is Row and query.fetched < MAX_ROWS:  # a Row hides columns that share a name
                rows = [*map(tuple, rows[:MAX_ROWS]), *rows[MAX_ROWS:]]
            query.add_rows(rows, seconds)
            if exhausted:
                self.query = None
                query.release(True)
        except Exception as error:
            if not guarded.swallows(error):
                raise

    @guarded
    def fail(self, cursor: Any, error: BaseException) -> None:
        """Note that fetching has raised."""
        query, unfold, self.query, self._unfold = self.query, self._unfold, None, None
        if query:
            query.fail(error)
        elif unfold:
            record, sql, parameters = unfold
            record(cursor, sql, parameters, error)

    def __del__(self) -> None:
        if self.query:
            with guarded:
                self.query.release()
