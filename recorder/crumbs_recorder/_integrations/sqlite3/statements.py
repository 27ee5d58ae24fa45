"""Runs the statements of one connection, and records them."""

from __future__ import annotations

import re
import sqlite3
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.queries import Query, Transaction, watch_sets
from crumbs_recorder._app.sql import shape
from crumbs_recorder._integrations.sqlite3.schema import ask, primary_key, survives_schema_change
from crumbs_recorder._integrations.sqlite3.triggers import Locked, Triggers

_CHANGES_TABLES = re.compile(r"\b(?:ALTER|DROP|DETACH)\b", re.IGNORECASE)


class Statements:
    """Holds no reference to its connection, which must close as soon as the application drops it."""

    def __init__(self, database: str) -> None:
        self.transaction = Transaction("sqlite")
        self.triggers = Triggers()
        self._database = database
        self._readers: WeakKeyDictionary[Any, tuple[str, Any]] = WeakKeyDictionary()
        """Cursors that may have rows left, with their statement and its parameters."""
        self._writing = threading.RLock()

    def run(self, cursor: Any, method: Callable[..., Any], sql: str, *parameters: Any) -> Query | None:
        """Execute a statement. Returns its query if that is waiting for the rows to be fetched."""
        many = method is sqlite3.Cursor.executemany
        query = self._begin(cursor, sql, parameters[0] if parameters and not many else None, script=not parameters)
        if query is None:
            try:
                method(cursor, sql, *parameters)
            except Exception as error:
                guarded(self.transaction.fail_unrecorded)(sql, error)
                raise
            return None
        sets = _ParameterSets(query, parameters[0]) if many else None
        # SQLite runs one statement of a connection at a time anyway; this keeps each thread's rows apart.
        alone = query.writes and self._writing.acquire(timeout=0.5)
        try:
            if alone and parameters:
                self._write(cursor, query, sql, lambda: method(cursor, sql, sets.replay() if sets else parameters[0]))
            else:
                method(cursor, sql, *((sets.replay(),) if sets else parameters))
        except BaseException as error:
            self._finish(cursor, query, sets, error)
            raise
        else:
            return self._finish(cursor, query, sets, None, sql, *parameters)
        finally:
            if alone:
                self._writing.release()

    def end(self, connection: Any, operation: str, method: Callable[..., Any], *args: Any) -> Any:
        """Commit or roll back through one of the connection's methods."""
        if _autocommit(connection) is True:  # the methods do nothing
            return method(*args)
        query = None
        with guarded:
            if operation == "ROLLBACK":
                self.before_rollback(resets_cursors=sys.version_info[:2] < (3, 11))
            query = self.transaction.begin(operation)
        try:
            result = method(*args)
        except BaseException as error:
            with guarded:
                self.triggers.doubt()
                if query:
                    query.fail(error)
                    self.transaction.follow(query, _in_transaction(connection), failed=True)
            raise
        with guarded:
            self.triggers.in_transaction = False
            if query:
                self.transaction.follow(query, still_open=False, failed=False)
                query.finish()
        return result

    def before_rollback(self, resets_cursors: bool = False) -> None:
        """Undoing a trigger is a schema change, at which SQLite aborts the reads under way: so finish those first."""
        if self.triggers.in_transaction:
            self.triggers.doubt()
            for cursor in [] if resets_cursors else list(self._readers):
                if cursor._crumbs_query and not cursor._crumbs_spare:
                    with suppress(sqlite3.Error):
                        cursor._crumbs_spare = deque(sqlite3.Cursor.fetchall(cursor))

    @guarded
    def _begin(self, cursor: Any, sql: str, parameters: Any, script: bool) -> Query | None:
        self._readers.pop(cursor, None)
        if script and not isinstance(_autocommit(cursor.connection), bool):  # the driver commits first
            self.transaction.commit()
        query = self.transaction.begin(sql, parameters)
        operation = shape(sql).operation
        if script and query and query.writes:
            query.data["no_images"] = "the statement is part of a script"
        if operation == "ROLLBACK":
            self.before_rollback()
        elif operation == "PRAGMA" or script:
            self.triggers.doubt()
        if _CHANGES_TABLES.search(sql if script else operation):
            self.triggers.disarm(cursor.connection, orphans=script or operation == "ALTER")
        return query

    def _write(self, cursor: Any, query: Query, sql: str, execute: Callable[[], Any]) -> None:
        connection = cursor.connection
        patience = None
        with guarded:
            try:
                self.triggers.arm(connection, query, sql, lambda: self._reads_are_safe(connection))
            except Locked:  # we have used up the time that the application was willing to wait
                patience = ask(connection, "PRAGMA busy_timeout")[0][0]
                ask(connection, "PRAGMA busy_timeout=0")
        try:
            execute()
            return
        except sqlite3.OperationalError as error:
            if not self.triggers.caused(error):
                raise
        finally:
            if patience is not None:
                guarded(ask)(connection, f"PRAGMA busy_timeout={patience}")
        # Another connection has dropped a column that a trigger names. The statement failed before it did anything.
        guarded(self.triggers.disarm)(connection)
        query.data["no_images"] = "the table had just been changed"
        execute()

    def _reads_are_safe(self, connection: Any) -> bool:
        reads = [read for cursor, read in list(self._readers.items()) if cursor._crumbs_query]
        return all(survives_schema_change(connection, *read) for read in reads)

    @guarded
    def _finish(
        self, cursor: Any, query: Query, sets: _ParameterSets | None, error: BaseException | None, *call: Any
    ) -> Query | None:
        connection = cursor.connection
        query.step.stop_clock()
        still_open = _in_transaction(connection)
        # What `executemany` did before the set that failed stays done.
        partly = bool(sets and sets.count > 1)
        if query.writes:
            changed = self.triggers.collect(query, keep=error is None or partly)
            # The driver has no count after WITH, and with RETURNING it has none until the rows are fetched.
            counted = cursor.rowcount >= 0 and cursor.description is None
            if error is None and len(call) > 1 and (counted or changed is not None):
                query.data["row_count"] = cursor.rowcount if counted else changed
            if error is None and changed == 0 and counted and cursor.rowcount:
                query.data["no_images"] = "the table had just been changed"
            if error is None and still_open and changed is not None:
                with suppress(sqlite3.Error):
                    self.triggers.check_schema(connection)
        self.transaction.follow(query, still_open, failed=error is not None and not (partly and still_open))
        if error is not None:
            self.triggers.doubt()
        self.triggers.in_transaction &= still_open
        if error is not None:
            query.fail(error)
        elif cursor.description and len(call) > 1:
            if "table" in query.data and not self.triggers.off:
                query.data["primary_key"] = primary_key(connection, self._database, query.shape)
            query.read(column[0] for column in cursor.description)
            sql, parameters = call
            self._readers[cursor] = (sql, parameters)
            return query
        else:
            query.finish()
        return None


class _ParameterSets:
    """Passes on the sets of an `executemany`, which may come from a generator, and can start over."""

    def __init__(self, query: Query, sets: Any) -> None:
        self.count = 0
        self._first: list[Any] = []
        self._sets = watch_sets(query, sets)

    def replay(self) -> Iterator[Any]:
        """The sets that have not run. After a statement that could not start, that includes the first."""
        return chain(self._first if self.count == 1 else (), self._rest())

    def _rest(self) -> Iterator[Any]:
        for parameters in self._sets:
            self.count += 1
            self._first = self._first or [parameters]
            yield parameters


def _autocommit(connection: Any) -> Any:
    """True or False where the connection uses the transaction control that came with Python 3.12."""
    try:
        return getattr(connection, "autocommit", None)
    except sqlite3.ProgrammingError:  # closed, or another thread's
        return None


def _in_transaction(connection: Any) -> bool:
    try:
        return bool(connection.in_transaction)
    except sqlite3.ProgrammingError:  # closed
        return False
