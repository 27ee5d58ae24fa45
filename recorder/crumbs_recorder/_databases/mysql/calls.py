"""One statement on a MySQL connection, from the reads before it to its finished event."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crumbs_recorder._databases.mysql.catalog import MySqlTable, describe_table
from crumbs_recorder._databases.mysql.drivers import Driver, Result
from crumbs_recorder._databases.mysql.images import LONGEST_STATEMENT, choose_watch, record_images
from crumbs_recorder._databases.mysql.readers import Reader
from crumbs_recorder._databases.mysql.sessions import MySqlSession, is_script
from crumbs_recorder._databases.mysql.watch import Effect, Watch
from crumbs_recorder._databases.mysql.writes import parse_write
from crumbs_recorder._databases.queries import (
    MAX_PARAMETER_SETS,
    MAX_ROWS,
    NOT_SINGLE,
    SWITCHED_OFF,
    NoImages,
    Query,
    watch_sets,
)
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import POSITIONAL, snapshot

_ENDS_TRANSACTION = (1020, 1213, 1927, 2006, 2013, 2055, 4031)
"""The errors of a deadlock, of a conflict with a snapshot and of a lost connection."""
_SYNTAX_ERROR = 1064
_SYSTEM_SCHEMAS = ("information_schema", "performance_schema", "mysql", "sys")


class MySqlStatement:
    """Call `before`, run the statement, and then call `fail` or `after`."""

    def __init__(self, session: MySqlSession, connection: Any, statement: str, params: Any = None) -> None:
        session.stop_reading()
        session.address = session.address or session.driver.address(connection, session.options or {})
        session.transaction.database = session.transaction.database or session.endpoint()
        self.session, self._connection, self._statement, self._params = session, connection, statement, params
        self.results: list[Result] = []
        """Those of the statements that the driver has run for this one."""
        self._sets: Sequence[Any] | None = [params if params is None or _is_container(params) else [params]]
        self._is_many = self._is_iterated = False
        self._is_script = is_script(statement)
        self._table: MySqlTable | None = None
        self._watch: Watch | None = None
        self._query = query = session.transaction.begin(statement, params)
        if query:
            query.writes |= query.shape.operation == "LOAD"
            if query.shape.operation not in ("COMMIT", "ROLLBACK"):
                query.data["database"] = session.endpoint(query.shape.schema)
            if query.writes:
                session.transaction.database = query.data["database"]  # which its COMMIT names too
                query.data["no_images"] = NOT_SINGLE if settings.row_images else SWITCHED_OFF
        self._began = real.monotonic()

    def for_each(self, sets: Any) -> Any:
        """Make this an `executemany`. Returns the parameter sets to pass on."""
        self._is_many, self._sets = True, None
        if type(sets) in (list, tuple):
            self._sets = [values if _is_container(values) else [values] for values in sets]
            if self._query:
                self._query.data["params"] = snapshot(sets[:MAX_PARAMETER_SETS], POSITIONAL)
        self._is_iterated = hasattr(sets, "__next__")
        return watch_sets(self._query, sets) if self._query and self._is_iterated else sets

    @guarded
    def before(self) -> None:
        """Find the statement's table, and read the rows that a write is about to change."""
        query = self._query
        if not (query and "table" in query.data and settings.row_images):
            return
        try:
            reader = self._reader(query)
            self._table = table = describe_table(reader, query.shape.schema, str(query.shape.table))
            if not query.writes:
                query.data["primary_key"] = table.key
                return
            if query.shape.operation in ("INSERT", "REPLACE") and not self._lists_columns():
                query.data["columns"] = table.visible_columns
            if not self._is_script and self._sets != []:
                watch = choose_watch(reader, table, self._statement, self._sets)
                watch.prepare()
                self._watch = watch
        except NoImages as reason:
            self._explain(reason)
        finally:
            self._began = real.monotonic()

    @guarded
    def fail(self, error: BaseException) -> None:
        """Record that the statement raised."""
        session, query = self.session, self._query
        code = getattr(error, "errno", None) or next(iter(error.args), None)
        if query:
            self._stop_clock(query)
            query.data.pop("no_images", None)
            query.fail(error)
            session.transaction.follow(query, still_open=True, failed=True)
        elif isinstance(error, Exception):
            session.transaction.fail_unrecorded(self._statement, error)
        if type(code) is int and code in _ENDS_TRANSACTION:
            session.has_begun = False
            session.transaction.abandon("an error ended the transaction")
        elif type(code) is int and code != _SYNTAX_ERROR and session.follow(self._statement, failed=True):
            session.has_begun = False
            session.transaction.commit()

    @guarded
    def after(self, cursor: Any = None) -> None:
        """Record the result, and read the rows that a write has changed."""
        query, session = self._query, self.session
        try:
            if query:
                self._stop_clock(query)
            self._follow(query, cursor is not None and bool(cursor.description))
            if query and cursor is not None:
                self._note(query, cursor)
        finally:
            if query and not session.reading:
                query.finish()

    def _follow(self, query: Query | None, has_rows: bool) -> None:
        """Keep track of the transaction. Some drivers do not renew its state after a statement that gives rows."""
        session, driver = self.session, self.session.driver
        has_ended = session.follow(self._with_values())
        is_open = session.has_begun or not driver.autocommits(self._connection)
        # Only the server knows that a procedure has committed, or that a table's engine has no transactions.
        if (
            is_open
            and query
            and (query.writes or query.shape.operation == "CALL")
            and not (has_rows or self._is_script)
        ):
            is_open = driver.in_transaction(self._connection) is not False
        if query and query.writes and self._table and not self._table.has_transactions:
            query.data["in_transaction"] = False
        elif query:
            session.transaction.follow(query, is_open and not has_ended, failed=False)
        elif has_ended or not is_open:
            session.transaction.commit()

    def _with_values(self) -> str:
        """Return the statement, with its one parameter in place if it is a SET."""
        values = self._params
        value = values[0] if type(values) in (list, tuple) and len(values) == 1 else None
        if type(value) is str and self._statement[:4].upper() == "SET " and not {"'", "\\"} & set(value):
            return self._statement.replace("%s", f"'{value}'")
        return self._statement

    def _note(self, query: Query, cursor: Any) -> None:
        if self._sets == [] or (self._is_iterated and "params" not in query.data):  # the driver has sent nothing
            query.data.pop("no_images", None)
            return
        result = self.session.driver.result(cursor)
        if result.labels and result.rows is None:
            self._explain(NoImages("its rows are streamed"))
            query.read(result.labels)
            self.session.reading = id(cursor), query
        elif result.labels and result.rows is not None:
            query.set_rows(result.labels, [snapshot(row, POSITIONAL) for row in result.rows[:MAX_ROWS]])
            query.data["row_count"] = len(result.rows)
        if query.writes and not self._is_script and not self.session.reading:
            self._note_write(query, result)

    def _note_write(self, query: Query, whole: Result) -> None:
        if whole.affected is None or whole.affected < 0:
            return
        results = self.results if self._is_many and self.results else [whole]
        matched = changed = whole.affected
        if query.shape.operation == "UPDATE":
            counts = [result.matched_and_changed for result in results]
            if any(counts) and sum(result.affected or 0 for result in results) == whole.affected:
                matched, changed = map(sum, zip(*filter(None, counts)))
            elif not (changed or self._zero_is_certain()):
                self._explain(NoImages("the statement changed no row"))
                return
        query.data["row_count"] = matched
        with suppress(NoImages):
            if query.shape.operation in ("INSERT", "REPLACE") and self._sets and matched > 1:
                rows = parse_write(self._statement[:LONGEST_STATEMENT]).rows
                if rows and len(self._statement) <= LONGEST_STATEMENT:  # the server counts a replaced row twice
                    query.data["row_count"] = min(matched, len(rows) * len(self._sets))
        try:
            if self._watch:
                record_images(query, self._watch, Effect(results, matched, changed, query.data["in_transaction"]))
        except NoImages as reason:
            self._explain(reason)

    def _zero_is_certain(self) -> bool:
        """An UPDATE that affected no row may have matched one that already had these values."""
        return self.session.driver.counts_matched_rows(self._connection) or bool(self._watch and not self._watch.before)

    def _reader(self, query: Query) -> Reader:
        session, (_, table, schema) = self.session, query.shape
        if type(session.driver).connect is Driver.connect:
            raise NoImages("images are taken only for PyMySQL and mysqlclient")
        if session.options is None or session.address is None:
            raise NoImages("the recorder does not know how the connection was made")
        if session.has_locked_tables:
            raise NoImages("the connection has locked its tables")
        if str(table).lower() in session.temporary_tables:
            raise NoImages("the table is temporary")
        if session.database_name(schema).lower() in _SYSTEM_SCHEMAS:
            raise NoImages("the table is the server's own")
        address = session.address._replace(database=session.database_name())
        return Reader(session.driver, session.options, address, session.time_zone)

    def _lists_columns(self) -> bool:
        return parse_write(self._statement[:LONGEST_STATEMENT]).columns is not None

    def _explain(self, reason: NoImages) -> None:
        if self._query and self._query.writes and settings.row_images:
            self._query.data["no_images"] = str(reason)

    def _stop_clock(self, query: Query) -> None:
        query.span.event["duration_ms"] = (real.monotonic() - self._began) * 1000


def _is_container(values: Any) -> bool:
    """A driver takes a lone value for the only parameter."""
    return not isinstance(values, (str, bytes, int, float))
