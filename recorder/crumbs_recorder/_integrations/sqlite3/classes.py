"""Subclasses of the driver's connection and cursor, so that the application gets real ones and not proxies."""

from __future__ import annotations

import sqlite3
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.queries import MAX_ROWS, Query
from crumbs_recorder._integrations._subclasses import beneath
from crumbs_recorder._integrations.sqlite3.statements import Statements

_Cursor = sqlite3.Cursor
_Connection = sqlite3.Connection


class Cursor(_Cursor):
    __module__ = "sqlite3"
    _crumbs_query: Query | None = None
    _crumbs_spare: deque[Any] | None = None
    """Rows that were fetched ahead; see `Statements.before_rollback`."""

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return self._crumbs_run(_Cursor.execute, sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> Any:
        return self._crumbs_run(_Cursor.executemany, sql, parameters)

    def executescript(self, sql: str, /) -> Any:
        return self._crumbs_run(_Cursor.executescript, sql)

    def fetchone(self) -> Any:
        rows = self._crumbs_fetch(1, _Cursor.fetchmany, 1)
        return rows[0] if rows else None

    def fetchmany(self, size: int | None = None) -> list[Any]:
        size = self.arraysize if size is None else size
        return self._crumbs_fetch(size, _Cursor.fetchmany, size)

    def fetchall(self) -> list[Any]:
        return self._crumbs_fetch(None, _Cursor.fetchall)

    def __next__(self) -> Any:
        for row in self._crumbs_fetch(1, _Cursor.fetchmany, 1):
            return row
        raise StopIteration

    def close(self) -> None:
        self.__del__()
        super().close()

    def __del__(self) -> None:
        query, self._crumbs_query, self._crumbs_spare = self._crumbs_query, None, None
        if query:
            with guarded:
                query.release()

    def _crumbs_run(self, method: Callable[..., Any], sql: str, *parameters: Any) -> Any:
        Cursor.__del__(self)
        statements: Statements | None = getattr(self.connection, "_crumbs", None)
        if statements is None or not isinstance(sql, str):
            return method(self, sql, *parameters)
        self._crumbs_query = statements.run(self, method, sql, *parameters)
        return self

    def _crumbs_fetch(self, size: int | None, method: Callable[..., list[Any]], *args: Any) -> list[Any]:
        query, spare, began = self._crumbs_query, self._crumbs_spare, time.monotonic()
        try:
            rows = (
                [spare.popleft() for _ in range(min(size or len(spare), len(spare)))] if spare else method(self, *args)
            )
        except Exception as error:
            if query:
                guarded(query.fail)(error)
            raise
        if query:
            with guarded:
                # A `Row` hides all but the first of the columns that share a name.
                plain = query.wants_rows and self.row_factory is sqlite3.Row
                query.add_rows(
                    [*map(tuple, rows[:MAX_ROWS]), *rows[MAX_ROWS:]] if plain else rows, time.monotonic() - began
                )
                if size is None or len(rows) < size:
                    self._crumbs_query = None
                    query.release(exhausted=True)
        return rows


class Connection(_Connection):
    __module__ = "sqlite3"
    _crumbs: Statements | None = None

    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(guarded(beneath)(factory, Cursor) or factory)

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return self._crumbs_cursor().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> Any:
        return self._crumbs_cursor().executemany(sql, parameters)

    def executescript(self, sql: str, /) -> Any:
        return self._crumbs_cursor().executescript(sql)

    def commit(self) -> None:
        self._crumbs_end("COMMIT", super().commit)

    def rollback(self) -> None:
        self._crumbs_end("ROLLBACK", super().rollback)

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> Any:
        return self._crumbs_end("ROLLBACK" if kind else "COMMIT", super().__exit__, kind, error, traceback)

    def close(self) -> None:
        super().close()
        if self._crumbs:
            guarded(self._crumbs.transaction.abandon)("the connection was closed without a commit")

    def set_authorizer(self, *args: Any, **kwargs: Any) -> None:
        self._crumbs_stand_aside()
        super().set_authorizer(*args, **kwargs)

    def set_trace_callback(self, *args: Any, **kwargs: Any) -> None:
        self._crumbs_stand_aside()
        super().set_trace_callback(*args, **kwargs)

    def _crumbs_cursor(self) -> Any:
        """The driver's shortcuts go through an overridden `cursor` only in older versions."""
        return self.cursor() if sys.version_info[:2] < (3, 11) else _Connection.cursor(self, Cursor)

    @guarded
    def _crumbs_stand_aside(self) -> None:
        if self._crumbs:
            self._crumbs.triggers.switch_off(self, "the application watches this connection's statements")

    def _crumbs_end(self, operation: str, method: Callable[..., Any], *args: Any) -> Any:
        if self._crumbs is None:
            return method(*args)
        return self._crumbs.end(self, operation, method, *args)
