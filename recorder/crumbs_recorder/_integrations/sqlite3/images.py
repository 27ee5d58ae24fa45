"""Rows before and after a write, from reads on either side of it. The statement itself is never changed."""

from __future__ import annotations

from _sqlite3 import Connection, Error
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages, Query
from crumbs_recorder._integrations.sqlite3.binding import with_ready_callback
from crumbs_recorder._integrations.sqlite3.effects import find_effects
from crumbs_recorder._integrations.sqlite3.locks import take_write_lock
from crumbs_recorder._integrations.sqlite3.purity import OWN_FUNCTIONS, is_pure, may_be_impure
from crumbs_recorder._integrations.sqlite3.reader import HiddenReader
from crumbs_recorder._integrations.sqlite3.schema import UNWATCHABLE, SchemaCache
from crumbs_recorder._integrations.sqlite3.scope import TOO_MANY, WriteScope
from crumbs_recorder._integrations.sqlite3.writes import SqliteWrite
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.sql import quote_name

_AUTOCOMMIT_LOCK_SECONDS = 0.1


class SqliteWatch:
    """The images of one `execute` or `executemany`. For each set of parameters, call `parameters` and then `collect`.

    `activity` returns a number that changes whenever anything else runs on the connection.
    """

    def __init__(
        self, query: Query, write: SqliteWrite, reader: HiddenReader, catalog: SchemaCache, activity: Callable[[], int]
    ) -> None:
        self.images = 0
        self.row_count: int | None = None
        """The rows that the statement wrote, for when the driver has no count."""
        self.seconds = 0.0
        """The time spent on reading, which is no part of the statement's duration."""
        self.stopped = False
        self._query, self._write, self._reader, self._catalog = query, write, reader, catalog
        self._activity = activity
        self._runs = 0
        self._scope: WriteScope | None = None
        self._values: dict[str, Any] = {}
        self._after_write = ExitStack()
        self._unlocked = False
        self._state: list[int] = []
        self._total_changes = 0
        self._schema = "main"
        self._began = False

    def parameters(self, given: Any) -> Any:
        """Return what to hand the driver in place of a set of parameters."""
        if self.images >= MAX_IMAGES:
            self.stop(TOO_MANY)
        elif self._runs >= MAX_IMAGES:
            self.stop(f"only the first {MAX_IMAGES} parameter sets are followed")
        if self.stopped:
            return given
        self._runs += 1
        self._began = False
        stand_in = with_ready_callback(given, self._write.parameter_count, self._before)
        if stand_in is None:
            self.stop("the parameters are not a tuple, a list or a dictionary")
        return given if stand_in is None else stand_in

    def collect(self, failed: bool = False, rows_pending: bool = False) -> None:
        """Record the rows of the run that has just ended. With `rows_pending`, SQLite has not counted them yet."""
        scope, self._scope = self._scope, None
        began = real.monotonic()
        with guarded, self._after_write:
            if scope:
                self._attempt(lambda: self._after(scope, failed, rows_pending))
            elif not (self._began or failed or self.stopped):
                self.stop("the parameters could not be read")
        self.seconds += real.monotonic() - began

    def stop(self, reason: str) -> None:
        """Give up on further rows, and say why."""
        self.stopped, self.row_count = True, None
        self._query.data.setdefault("no_images", reason)

    @guarded
    def _before(self, values: dict[str, Any]) -> None:
        self._began, self._values = True, values
        began = real.monotonic()
        problem = self._attempt(self._read_before)
        self.seconds += real.monotonic() - began
        if problem == "interrupted":  # `interrupt()` was meant for the application's statement, so pass it on
            Connection.set_progress_handler(self._reader.connection, lambda: True, 1)
            self._after_write.callback(Connection.set_progress_handler, self._reader.connection, None, 0)

    def _attempt(self, read: Callable[[], None]) -> str | None:
        """Run one side's reads, and return SQLite's message if one fails."""
        try:
            with self._reader:
                read()
        except NoImages as reason:
            self.stop(str(reason))
        except Error as error:
            locked = "is locked" in str(error)
            self.stop("another connection held a lock" if locked else "the rows could not be read")
            return str(error)
        except BaseException:
            self.stop("the rows could not be read")
            raise
        return None

    def _read_before(self) -> None:
        reader, catalog, write = self._reader, self._catalog, self._write
        if not OWN_FUNCTIONS.isdisjoint(reader.callbacks.functions):
            raise NoImages("the application has replaced functions of SQLite")
        self._schema = catalog.find_schema(reader, *write.target)
        self._query.data["database"] = catalog.databases[self._schema].name
        self._lock()
        self._state = self._present_state()
        catalog.check_version(reader, self._schema)
        table = catalog.table(reader, self._schema, write.target.table)
        if table and write.operation == "INSERT" and write.columns is None:
            self._query.data["columns"] = list(table.columns)
        effects = find_effects(reader, catalog, self._schema, write, table)
        if not table and not effects.tables:
            raise NoImages(UNWATCHABLE)
        self._total_changes = reader.connection.total_changes
        self._scope = WriteScope(write, table, effects, self._select)

    def _lock(self) -> None:
        """Keep other writers out where that is invisible, and otherwise get ready to notice them."""
        reader, catalog = self._reader, self._catalog
        database = catalog.databases[self._schema]
        in_transaction = reader.connection.in_transaction
        self._unlocked = not (in_transaction or database.private)
        if in_transaction and not catalog.cached(("compiles", self._write.sql)):
            # The driver may have had it in its cache, although it no longer fits the schema and will take no lock.
            reader.compile(self._write.sql, self._write.parameter_count)
            catalog.cache(("compiles", self._write.sql), True)
        if not in_transaction and reader.value("PRAGMA defer_foreign_keys"):
            raise NoImages("a read would switch off defer_foreign_keys")
        began = real.monotonic()
        try:
            if in_transaction and not database.private:
                take_write_lock(reader, catalog, self._schema)
            elif self._unlocked and database.autocommit_lock.acquire(
                True, min(_AUTOCOMMIT_LOCK_SECONDS, reader.timeout / 1000)
            ):
                self._after_write.callback(database.autocommit_lock.release)
        except Error as error:
            if "database is locked" in str(error):  # the time that the application would wait has been used up
                self._after_write.callback(reader.set_timeout, reader.timeout)
                reader.timeout = 0
            raise
        finally:
            self.seconds -= real.monotonic() - began

    def _select(self, sql: str, parameters: dict[str, Any], limit: int, has_app_sql: bool = False) -> list[Any]:
        reader, catalog, callbacks = self._reader, self._catalog, self._reader.callbacks
        sql, parameters = self._write.prefix + sql, {**self._values, **parameters}
        if (callbacks.collations or (has_app_sql and may_be_impure(sql, callbacks))) and not catalog.cached(
            ("pure", sql)
        ):
            if not is_pure(reader.explain(sql, parameters), callbacks):
                raise NoImages("finding the rows would call a volatile function or the application's own code")
            catalog.cache(("pure", sql), True)
        return reader.rows(sql, parameters, limit)

    def _present_state(self) -> list[int]:
        """Return numbers that stay the same as long as nobody else writes."""
        version = self._reader.value(f"PRAGMA {quote_name(self._schema)}.data_version") if self._unlocked else 0
        return [self._activity(), version]

    def _after(self, scope: WriteScope, failed: bool, rows_pending: bool) -> None:
        reader = self._reader
        total = reader.connection.total_changes - self._total_changes
        count = None if rows_pending else reader.value("SELECT changes() AS _crumbs")
        if failed and not (count and total):  # SQLite has undone the statement, and perhaps the transaction with it
            return
        changes = scope.changes(count, total)
        state = self._present_state()
        if state != self._state:
            other = "statement ran on the connection" if state[0] != self._state[0] else "connection wrote"
            raise NoImages(f"another {other} at the same time")
        for rows, change in changes[: MAX_IMAGES - self.images]:
            table = rows.table
            self._query.add_image(table.name, table.key or table.rowid[:1], *map(rows.image, change[:2]))
        if self.images + len(changes) > MAX_IMAGES:
            self.stop(TOO_MANY)
        elif scope.gap:
            self._query.data.setdefault("no_images", scope.gap)
        self.images = min(MAX_IMAGES, self.images + len(changes))
        count = scope.own_count if count is None else count
        earlier = 0 if self._runs == 1 else self.row_count
        self.row_count = None if count is None or earlier is None else earlier + count
