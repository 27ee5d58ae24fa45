"""One statement on a PostgreSQL connection, from the reads before it to its finished event."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from crumbs_recorder._databases.parameters import Read
from crumbs_recorder._databases.postgres import catalog
from crumbs_recorder._databases.postgres.images import choose_watch
from crumbs_recorder._databases.postgres.reads import Reading, drive_without_reads
from crumbs_recorder._databases.postgres.sessions import NameScope, session_of
from crumbs_recorder._databases.postgres.watch import PgWatch, WriteResult
from crumbs_recorder._databases.postgres.writes import copied_columns, lists_columns
from crumbs_recorder._databases.queries import (
    MAX_IMAGES,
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
from crumbs_recorder._shared.sql import StatementShape, quote_name, shape
from crumbs_recorder._shared.sql_tokens import parse

_OLDEST_SERVER = 12
_SCANNED = 20_000
_LOADS = re.compile(r"\bFROM\s+STDIN\b", re.IGNORECASE)


class Server(NamedTuple):
    """What a connection knows of its server without asking."""

    endpoint: str
    version: int


class Outcome(NamedTuple):
    """What a statement that did not raise gave."""

    in_transaction: bool
    row_count: int | None = None
    labels: Sequence[str] = ()
    first_rows: Callable[[int], Sequence[Sequence[Any]]] | None = None
    """For a statement with a result, gets so many of its rows without taking them from the application."""
    rolled_back: bool = False
    """The server took a COMMIT for a ROLLBACK."""
    status: str = "ok"
    commits_each_set: bool = False
    """Outside a transaction, the driver commits each parameter set of an `executemany` by itself."""


class PgStatement:
    """Drive `before`, run the statement, and then call `fail` or drive `after`.

    `server` is None for a connection that is closed. For `style` see `mark_parameters`.
    """

    def __init__(
        self, connection: Any, server: Server | None, statement: str, params: Any = None, style: str = ""
    ) -> None:
        self._session = session = session_of(connection)
        self._statement, self._style = str.__str__(statement), style
        self._endpoint = server.endpoint if server else ""
        self._may_read = bool(server and server.version >= _OLDEST_SERVER and settings.row_images)
        self._sets: Sequence[Any] | None = [params]
        self._watch: PgWatch | None = None
        self._copied_columns: list[str] = []
        self._had_not_written = False
        session.transaction.database = session.transaction.database or self._endpoint or None
        self._query = query = session.transaction.begin(self._statement, params)
        self._overlaps = False
        session.calls[id(self)] = self
        for reference in session.calls.valuerefs():
            if (other := reference()) and other is not self:
                other._overlaps = self._overlaps = True
        if query:
            operation = query.shape.operation
            query.writes |= operation == "TRUNCATE" or (operation == "COPY" and bool(_LOADS.search(statement)))
            if query.writes and operation == "COPY":
                self._copied_columns = copied_columns(self._statement[:_SCANNED])
            if query.writes:
                query.data["no_images"] = NOT_SINGLE if settings.row_images else SWITCHED_OFF
        self._began = real.monotonic()

    def for_each(self, sets: Any) -> Any:
        """Make this an `executemany`. Returns the parameter sets to pass on."""
        self._sets = sets if type(sets) in (list, tuple) else None
        if self._query and self._sets is not None:
            self._query.data["params"] = snapshot(sets[:MAX_PARAMETER_SETS], POSITIONAL)
        return (
            watch_sets(self._query, sets) if self._query and self._sets is None and hasattr(sets, "__next__") else sets
        )

    @guarded
    def add_copied(self, row: Any) -> None:
        """Keep one of the first rows that a COPY loads, if the names by which its values are masked are known."""
        if self._query and type(row) in (list, tuple) and len(row) == len(self._copied_columns) > 0:
            rows = self._query.data.setdefault("params", [])
            if len(rows) < MAX_PARAMETER_SETS:
                rows.append(dict(zip(self._copied_columns, snapshot(row, POSITIONAL))))

    def forbid_reads(self, reason: str) -> None:
        """Say why the recorder can make no reads around this statement. What it remembers is still used."""
        self._explain(reason)
        if self._query and self._may_read:
            drive_without_reads(self._try_to_locate())
        self._may_read = False

    def _try_to_locate(self) -> Reading[None]:
        """Find the statement's database and table, if it has one."""
        if self._query and self._may_read and "table" in self._query.data:
            with suppress(NoImages):
                yield from self._locate(self._query)

    def before(self, in_transaction: bool) -> Reading[None]:
        """Read the rows that a write is about to change. `in_transaction` is how the write will be run."""
        query = self._query
        if query and query.writes and self._may_read and self._sets not in ([], ()) and "table" in query.data:
            try:
                scope = yield from self._locate(query)
                watch = yield from choose_watch(scope, self._statement, self._style, self._sets)
                yield from watch.prepare(in_transaction)
                self._watch = watch
            except NoImages as reason:
                self._explain(str(reason))
            self._began = real.monotonic()
        elif query and query.shape.operation == "CALL" and self._may_read and in_transaction:
            self._had_not_written = (yield from _has_written()) is False
            self._began = real.monotonic()

    @guarded
    def fail(self, error: BaseException, in_transaction: bool) -> None:
        """Record that the statement raised."""
        self._session.calls.pop(id(self), None)
        self._session.follow(self._statement, shape(self._statement), in_transaction)
        if self._query is None:
            if isinstance(error, Exception):
                self._session.transaction.fail_unrecorded(self._statement, error)
        else:
            self._stop_clock(self._query)
            self._query.data.pop("no_images", None)
            self._query.fail(error)
            self._session.transaction.follow(self._query, in_transaction, failed=True)

    def after(self, get_outcome: Callable[[], Outcome]) -> Reading[None]:
        """Record the result, and read the rows that a write has changed."""
        query, status = self._query, "ok"
        try:
            if query:
                self._stop_clock(query)
            outcome = get_outcome()
            status = outcome.status
            self._session.follow(self._statement, shape(self._statement), outcome.in_transaction)
            if query and self._had_not_written and outcome.in_transaction:
                query.writes = bool((yield from _has_written()))  # so the end of its transaction matters
            if query:
                returned = self._note(query, outcome)
                if self._watch:
                    yield from self._record_images(query, self._watch, outcome, returned)
                elif "result" in query.span.event and not query.writes:
                    yield from self._try_to_locate()
        finally:
            self._session.calls.pop(id(self), None)
            if query:
                query.finish(status)

    def finish(self, outcome: Outcome) -> None:
        """Record the result, in place of `after`, without any read."""
        drive_without_reads(self.after(lambda: outcome))

    def _explain(self, reason: str) -> None:
        if self._query and self._query.writes and settings.row_images:
            self._query.data["no_images"] = reason

    def _stop_clock(self, query: Query) -> None:
        query.span.event["duration_ms"] = (real.monotonic() - self._began) * 1000

    def _note(self, query: Query, outcome: Outcome) -> list[dict[str, Any]]:
        """Returns the first rows of a write's result."""
        if outcome.rolled_back and query.shape.operation in ("COMMIT", "END"):
            query.shape, query.span.event["name"] = StatementShape("ROLLBACK"), "ROLLBACK"
            query.data.update(operation="ROLLBACK", reason="an error had aborted the transaction before its commit")
        self._session.transaction.follow(query, outcome.in_transaction, failed=False)
        if ";" in self._statement.rstrip("; \n") and any(token.text == ";" for token in parse(self._statement)):
            return []  # drivers differ on which statement's result they give
        if outcome.row_count is not None and outcome.row_count >= 0:
            query.data["row_count"] = outcome.row_count
        rows: list[Any] = []
        with suppress(Exception):  # a value that the driver cannot convert fails when the application fetches it
            if outcome.first_rows:
                rows = [
                    snapshot(row, POSITIONAL) for row in outcome.first_rows(MAX_IMAGES if self._watch else MAX_ROWS)
                ]
                query.set_rows(outcome.labels, rows)
        return [dict(zip(outcome.labels, row)) for row in rows] if self._watch else []

    def _record_images(
        self, query: Query, watch: PgWatch, outcome: Outcome, returned: list[dict[str, Any]]
    ) -> Reading[None]:
        del query.data["no_images"]
        if watch.expected is not None:
            query.data.setdefault("row_count", watch.expected)
        count = query.data.get("row_count")
        commits = min(len(self._sets or [None]), count or 1) if outcome.commits_each_set else 1
        result = WriteResult(count, returned, 0 if outcome.in_transaction else commits)
        try:
            pairs = [] if count == 0 else (yield from watch.find(result))
            if self._overlaps and count != 0:
                raise NoImages("another thread or task was using the connection")
            watch.record(query, result, pairs)
        except NoImages as reason:
            self._explain(str(reason))

    def _locate(self, query: Query) -> Reading[NameScope]:
        scope = yield from self._session.scope(self._endpoint)
        query.data["database"] = scope.database
        if scope.database != self._endpoint:
            query.data["endpoint"] = self._endpoint
        names = [name for name in (query.shape.schema, query.shape.table) if name]
        spelt = [quote_name(name if quote_name(name) in self._statement else name.lower()) for name in names]
        table = yield from catalog.describe_table(scope, ".".join(spelt))
        if table:
            query.data.update(table=table.name, schema=self._session.schema_of(table))
            if not query.writes:
                query.data["primary_key"] = table.key
            elif query.shape.operation == "INSERT" and not lists_columns(self._statement[:_SCANNED]):
                query.data["columns"] = list(table.columns)
            elif query.shape.operation == "COPY" and not self._copied_columns:
                self._copied_columns = [name for name, column in table.columns.items() if not column.generated]
        return scope


def _has_written() -> Reading[bool | None]:
    """Tell whether the open transaction has written anything, which is when the server gives it an id."""
    try:
        return bool((yield Read("SELECT (txid_current_if_assigned() IS NOT NULL)::text")) == "true")
    except NoImages:
        return None
