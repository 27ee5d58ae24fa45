"""Runs the statements of one connection, and records them."""

from __future__ import annotations

from _sqlite3 import Cursor, Error, ProgrammingError
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from math import nan
from operator import itemgetter
from typing import Any

from crumbs_recorder._databases.origin import HOUSEKEEPING, origin
from crumbs_recorder._databases.queries import MAX_IMAGES, Query, Transaction
from crumbs_recorder._databases.repeats import MAX_RECORDED, RepeatCounter, Repeats
from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._integrations.sqlite3.caller import binding_may_warn, call_driver
from crumbs_recorder._integrations.sqlite3.details import add_details, add_known_details
from crumbs_recorder._integrations.sqlite3.images import SqliteWatch
from crumbs_recorder._integrations.sqlite3.parameter_sets import LOCK_SECONDS, TimedLock, follow_sets, is_iterable
from crumbs_recorder._integrations.sqlite3.reader import ConnectionCallbacks, HiddenReader
from crumbs_recorder._integrations.sqlite3.results import CursorResult
from crumbs_recorder._integrations.sqlite3.schema import UNWATCHABLE, SchemaCache
from crumbs_recorder._integrations.sqlite3.writes import attached_databases, parse_write
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.sql import shape

_CHANGES_SCHEMA = ("CREATE", "ALTER", "DROP", "ATTACH", "DETACH", "VACUUM")
_MAX_IMAGES_IN_ALL = 10 * MAX_IMAGES
_LONGEST = 100_000
_execute = Cursor.execute
_label_of = itemgetter(0)


class StatementRunner:
    """Holds no reference to its connection, which must close as soon as the application drops it."""

    def __init__(self, connection: Any, opened_as: str) -> None:
        self.callbacks = ConnectionCallbacks()
        self.catalog = SchemaCache(opened_as)
        self._transaction = Transaction("sqlite")
        self._repeats = Repeats(self._transaction)
        self._lock = real.RLock()
        """SQLite runs one statement of a connection at a time anyway. This keeps a write and its reads together."""
        self._activity = 0
        self._changed_schema = False
        self.name_database(connection)

    def name_database(self, connection: Any) -> None:
        """Find out which database the connection's own is."""
        if not self.callbacks.why_no_reads:
            with suppress(Error), HiddenReader(connection, self.callbacks) as reader:
                self.catalog.list_databases(reader)
        main = self.catalog.databases.get("main")
        self._transaction.database = main.name if main else None

    def execute(self, cursor: Any, sql: str, parameters: Any) -> CursorResult | None:
        """Run a statement. Return its result if there are rows to fetch."""
        locked = self._lock.acquire(True, LOCK_SECONDS)
        try:
            self._activity += 1
            began = real.monotonic()
            try:
                counter = self._repeats.counter(sql, began)
            except Exception:  # `guarded` would cost as much as the rest of a folded statement
                counter = None
            if counter and counter.recorded >= MAX_RECORDED:
                return self._count(cursor, sql, parameters, counter, began)
            if counter and counter.reads:
                return self._read(cursor, sql, parameters, counter)
            return self._record(cursor, sql, parameters, counter, locked)
        finally:
            if locked:
                self._lock.release()

    def executemany(self, cursor: Any, sql: str, sets: Any) -> None:
        """Run a statement for each set of parameters."""
        with TimedLock(self._lock) as lock:
            self._activity += 1
            counter = guarded(self._repeats.counter)(sql, real.monotonic())
            query = self._begin(sql, None)
            watch = self._watch(cursor, query, counter, lock.taken)
            done = [0]
            try:
                if query and is_iterable(sets):
                    sets = chain.from_iterable(follow_sets(query, lock.between(sets), watch, done))
                call_driver(binding_may_warn(sql, None), Cursor.executemany, cursor, sql, sets)
            except BaseException as error:
                self._fail(cursor, sql, query, watch, error, partly=done[0] > 0)
                raise
            self._finish(cursor, query, watch, counter, keeps_rows=False)

    def executescript(self, cursor: Any, script: str) -> None:
        """Run several statements, which are recorded as one."""
        with TimedLock(self._lock):
            self._activity += 1
            with guarded:
                self._repeats.settle()
                if not isinstance(_autocommit(cursor.connection), bool):  # the driver commits first
                    self._transaction.commit()
            query = self._begin(script, None)
            if query and query.writes:
                query.data["no_images"] = "the statement is part of a script"
            try:
                Cursor.executescript(cursor, script)
            except BaseException as error:
                self._note_schema_change(script, ())
                self._fail(cursor, script, query, None, error, script=True)
                raise
            self._note_schema_change(script, ())
            self._finish(cursor, query, None, None, script=True, keeps_rows=False)

    def end(self, connection: Any, operation: str, method: Callable[..., Any], *args: Any) -> Any:
        """Commit or roll back through one of the connection's methods."""
        if _autocommit(connection) is True:  # the methods do nothing
            return method(connection, *args)
        locked = self._lock.acquire(True, LOCK_SECONDS)
        try:
            self._activity += 1
            query = self._begin(operation, None)
            try:
                result = method(connection, *args)
            except BaseException as error:
                with guarded:
                    query = query or self._transaction.begin_anyway(operation)
                    self._follow_transaction(query, _in_transaction(connection), failed=True)
                    if query:
                        query.fail(error)
                raise
            with guarded:
                self._follow_transaction(query, still_open=False, failed=False)
                if query:
                    query.finish()
            return result
        finally:
            if locked:
                self._lock.release()

    @guarded
    def committed(self) -> None:
        """Note that the driver has committed of its own accord."""
        self._follow_transaction(None, still_open=False, failed=False)
        self._transaction.commit()

    @guarded
    def close(self) -> None:
        """Note that the connection has been closed."""
        self._repeats.release()
        self._transaction.abandon("the connection was closed without a commit")
        self.catalog.databases.clear()

    def _count(
        self, cursor: Any, sql: str, parameters: Any, counter: RepeatCounter, began: float
    ) -> CursorResult | None:
        """Run a statement that is folded. This is the path that must stay within a few microseconds."""
        try:
            if binding_may_warn(sql, parameters):
                call_driver(True, _execute, cursor, sql, parameters)
            else:
                _execute(cursor, sql, parameters)
        except BaseException as error:
            self._fail(cursor, sql, self._begin(sql, parameters), None, error)
            raise
        seconds, has_rows = real.monotonic() - began, cursor.description is not None
        if counter.query is None:
            self._fold(cursor, sql, counter)
        counter.count += 1
        counter.seconds += seconds
        if counter.writes:
            counter.rows += nan if has_rows or cursor.rowcount < 0 else cursor.rowcount
            if cursor.connection.in_transaction:
                self._repeats.uncommitted.add(counter)
            else:
                counter.commit()
        return CursorResult(None, (self._unfold, sql, parameters)) if has_rows else None

    @guarded
    def _fold(self, cursor: Any, sql: str, counter: RepeatCounter) -> None:
        query = self._transaction.begin(sql)
        if query:
            counter.fold_into(query)
            add_details(query, cursor.connection, self.callbacks, self.catalog, script=False)

    def _unfold(self, cursor: Any, sql: str, parameters: Any, error: BaseException) -> None:
        """Record a folded statement that has failed while its rows were fetched."""
        self._fail(cursor, sql, self._begin(sql, parameters), None, error)

    def _read(self, cursor: Any, sql: str, parameters: Any, counter: RepeatCounter) -> CursorResult | None:
        """As `_record`, without what only other statements than a SELECT need. Most of a request's come here."""
        try:
            caller = origin(3)
            query = None if caller == HOUSEKEEPING else Query("sqlite", sql, parameters, caller)
        except Exception as error:
            if not guarded.swallows(error):
                raise
            query = None
        if query and self._transaction.database:
            query.data["database"] = self._transaction.database
        try:
            if binding_may_warn(sql, parameters):
                call_driver(True, _execute, cursor, sql, parameters)
            else:
                _execute(cursor, sql, parameters)
        except BaseException as error:
            self._fail(cursor, sql, query, None, error)
            raise
        description = cursor.description
        if query:
            counter.recorded += 1
            try:
                has_changes = self._changed_schema or self._repeats.uncommitted or self._transaction.is_followed
                if description and not has_changes and add_known_details(query, self.catalog):
                    query.read(map(_label_of, description))
                    return CursorResult(query)
            except Exception as error:
                if not guarded.swallows(error):
                    raise
        self._finish(cursor, query, None, counter)
        return CursorResult(query) if description is not None else None

    def _record(
        self, cursor: Any, sql: str, parameters: Any, counter: RepeatCounter | None, alone: bool
    ) -> CursorResult | None:
        query = self._begin(sql, parameters)
        watch = self._watch(cursor, query, counter, alone) if query and query.writes else None
        handed = watch.parameters(parameters) if watch else parameters
        try:
            call_driver(binding_may_warn(sql, parameters), _execute, cursor, sql, handed)
        except BaseException as error:
            self._fail(cursor, sql, query, watch, error)
            raise
        if watch:
            watch.collect(rows_pending=cursor.description is not None)
        if query and query.shape.operation in _CHANGES_SCHEMA:
            self._note_schema_change(sql, parameters)
        if query and counter and counter.foldable:
            counter.recorded += 1
        self._finish(cursor, query, watch, counter)
        return CursorResult(query) if cursor.description is not None else None

    @guarded
    def _begin(self, sql: str, parameters: Any) -> Query | None:
        if self._repeats.uncommitted and shape(sql).operation in ("ROLLBACK", "SAVEPOINT"):
            self._repeats.settle()
        return self._transaction.begin(sql, parameters)

    @guarded
    def _watch(
        self, cursor: Any, query: Query | None, counter: RepeatCounter | None, alone: bool
    ) -> SqliteWatch | None:
        """Return the watch for a write, or say in its event why it has none."""
        if not query or not query.writes:
            return None
        if not settings.row_images:
            reason = "row images are switched off"
        elif not alone:
            reason = "another thread was using the connection"
        elif len(query.statement) > _LONGEST:
            reason = "the statement is too long"
        elif counter and counter.images >= _MAX_IMAGES_IN_ALL:
            reason = f"{_MAX_IMAGES_IN_ALL} rows of this statement had been recorded already"
        elif write := parse_write(query.statement):
            return SqliteWatch(
                query, write, HiddenReader(cursor.connection, self.callbacks), self.catalog, lambda: self._activity
            )
        else:
            reason = UNWATCHABLE
        query.data["no_images"] = reason
        return None

    @guarded
    def _note_schema_change(self, script: str, parameters: Any) -> None:
        self._changed_schema = True
        self.catalog.forget()
        if "attach" in script.lower():
            for schema, file in attached_databases(script):
                self.catalog.attach(schema, file or _first_text(parameters))

    @guarded
    def _finish(
        self,
        cursor: Any,
        query: Query | None,
        watch: SqliteWatch | None,
        counter: RepeatCounter | None,
        script: bool = False,
        keeps_rows: bool = True,
    ) -> None:
        """Record a success. With `keeps_rows`, the cursor may have rows for the application to fetch."""
        if query:
            query.span.stop_clock()
            add_details(query, cursor.connection, self.callbacks, self.catalog, script)
        self._follow_transaction(query, _in_transaction(cursor.connection), failed=False)
        if not query:
            return
        if watch:
            query.span.event["duration_ms"] = max(0.0, query.span.event["duration_ms"] - watch.seconds * 1000)
            if counter:
                counter.images += watch.images
        # The driver has no count after WITH, and with RETURNING it has none until the rows are fetched.
        has_rows = cursor.description is not None
        count = watch.row_count if watch else None
        if cursor.rowcount >= 0 and not has_rows:
            count = cursor.rowcount
        if query.writes and count is not None and not script:
            query.data["row_count"] = count
        if has_rows and keeps_rows:
            query.read(map(_label_of, cursor.description))
        else:
            query.finish()

    @guarded
    def _fail(
        self,
        cursor: Any,
        sql: str,
        query: Query | None,
        watch: SqliteWatch | None,
        error: BaseException,
        partly: bool = False,
        script: bool = False,
    ) -> None:
        """Record a failure. With `partly`, earlier parameter sets of the statement have been written."""
        if watch:
            watch.collect(failed=True)
        still_open = _in_transaction(cursor.connection)
        query = query or self._transaction.begin_anyway(sql)
        if query:
            query.span.stop_clock()
            query.data["error"] = error_text(error)
            guarded(add_details)(query, cursor.connection, self.callbacks, self.catalog, script)
        partly = partly or bool(watch and watch.images)
        self._follow_transaction(query, still_open, failed=not (partly and still_open))
        if query:
            query.finish("error")

    def _follow_transaction(self, query: Query | None, still_open: bool, failed: bool) -> None:
        if not still_open:
            if failed:
                self._repeats.settle()
            else:
                self._repeats.commit()
        if self._changed_schema and (not still_open or (query and query.shape.operation == "ROLLBACK")):
            self.catalog.forget()  # a rollback may have undone the change
            self._changed_schema = still_open
        if query:
            self._transaction.follow(query, still_open, failed)


def _first_text(parameters: Any) -> str:
    values = list(parameters.values()) if type(parameters) is dict else parameters
    return values[0] if type(values) in (tuple, list) and values and type(values[0]) is str else ""


def _autocommit(connection: Any) -> Any:
    """True or False where the connection uses the transaction control that came with Python 3.12."""
    try:
        return getattr(connection, "autocommit", None)
    except ProgrammingError:  # closed, or another thread's
        return None


def _in_transaction(connection: Any) -> bool:
    try:
        return bool(connection.in_transaction)
    except ProgrammingError:  # closed
        return False
