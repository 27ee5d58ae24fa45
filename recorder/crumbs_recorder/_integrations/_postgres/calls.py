"""One statement on a PostgreSQL connection, from the reads before it to its finished event."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.queries import MAX_IMAGES, MAX_PARAMETER_SETS, MAX_ROWS, Query, Transaction, watch_sets
from crumbs_recorder._app.settings import settings
from crumbs_recorder._app.snapshot import snapshot
from crumbs_recorder._app.sql import Shape, quote_name
from crumbs_recorder._app.syntax import parse
from crumbs_recorder._integrations._postgres import catalog
from crumbs_recorder._integrations._postgres.images import Watch, watch
from crumbs_recorder._integrations._postgres.reads import NoImages, Reading
from crumbs_recorder._integrations._postgres.writes import NOT_SINGLE

_OLDEST_SERVER = 12
_LOADS = re.compile(r"\bFROM\s+STDIN\b", re.IGNORECASE)

_transactions: WeakKeyDictionary[Any, Transaction] = WeakKeyDictionary()


class Server(NamedTuple):
    """`database` is anything that tells one from another."""

    database: Any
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


@guarded
def closed(connection: Any) -> None:
    """A connection has been closed."""
    if connection in _transactions:
        _transactions.pop(connection).abandon("the connection was closed without a commit")


class Call:
    """Drive `before`, run the statement, and then call `fail` or drive `after`.

    Without `server`, the recorder makes no reads of its own. For `style` see `mark_parameters`.
    """

    def __init__(
        self, connection: Any, statement: str, params: Any = None, server: Server | None = None, style: str = ""
    ) -> None:
        self._transaction = _transactions.get(connection) or _transactions.setdefault(
            connection, Transaction("postgresql")
        )
        self._statement, self._style = str.__str__(statement), style
        self._server = server if server and server.version >= _OLDEST_SERVER and settings.row_images else None
        self._sets: Sequence[Any] | None = [params]
        self._watch: Watch | None = None
        self._query = query = self._transaction.begin(self._statement, params)
        if query:
            operation = query.shape.operation
            query.writes |= operation == "TRUNCATE" or (operation == "COPY" and bool(_LOADS.search(statement)))
            if query.writes:
                query.data["no_images"] = NOT_SINGLE if settings.row_images else "row images are switched off"
            elif operation in ("CREATE", "ALTER", "DROP"):
                catalog.forget()
        self._began = time.monotonic()

    def for_each(self, sets: Any) -> Any:
        """Make this an `executemany`. Returns the parameter sets to pass on."""
        self._sets = sets if type(sets) in (list, tuple) else None
        if self._query and self._sets is not None:
            self._query.data["params"] = snapshot(sets[:MAX_PARAMETER_SETS])
        return (
            watch_sets(self._query, sets) if self._query and self._sets is None and hasattr(sets, "__next__") else sets
        )

    def explain(self, reason: str) -> None:
        """Say why the recorder can make no reads around this statement."""
        if self._query and self._query.writes and settings.row_images:
            self._query.data["no_images"] = reason

    def before(self) -> Reading[None]:
        """Read the rows that a write is about to change."""
        if self._query and self._query.writes and self._server:
            try:
                self._watch = yield from watch(self._server.database, self._statement, self._style, self._sets)
            except NoImages as reason:
                self.explain(str(reason))
            self._began = time.monotonic()

    @guarded
    def fail(self, error: BaseException, in_transaction: bool) -> None:
        """The statement raised."""
        if self._query is None:
            if isinstance(error, Exception):
                self._transaction.fail_unrecorded(self._statement, error)
        else:
            self._stop_clock(self._query)
            self._query.data.pop("no_images", None)
            self._query.fail(error)
            self._transaction.follow(self._query, in_transaction, failed=True)

    def after(self, get_outcome: Callable[[], Outcome]) -> Reading[None]:
        """Record the result, and read the rows that a write has changed."""
        query = self._query
        if query is None:
            return
        self._stop_clock(query)
        status = "ok"
        try:
            outcome = get_outcome()
            status = outcome.status
            returned = self._note(query, outcome)
            if self._watch:
                del query.data["no_images"]
                try:
                    yield from self._watch.record(query, returned, outcome.in_transaction)
                except NoImages as reason:
                    self.explain(str(reason))
            if self._server and "rows" in query.data and "table" in query.data:
                with suppress(NoImages):
                    yield from self._find_key(query, self._server)
        finally:
            query.finish(status)

    def finish(self, outcome: Outcome) -> None:
        """In place of `after`, for a call without a server."""
        with guarded:
            next(self.after(lambda: outcome), None)

    def _stop_clock(self, query: Query) -> None:
        query.step.event["duration_ms"] = (time.monotonic() - self._began) * 1000

    def _note(self, query: Query, outcome: Outcome) -> list[dict[str, Any]]:
        """Returns the first rows of a write's result."""
        if outcome.rolled_back and query.shape.operation in ("COMMIT", "END"):
            query.shape, query.step.event["name"] = Shape("ROLLBACK"), "ROLLBACK"
            query.data.update(operation="ROLLBACK", reason="an error had aborted the transaction before its commit")
        self._transaction.follow(query, outcome.in_transaction, failed=False)
        if ";" in self._statement.rstrip("; \n") and any(token.text == ";" for token in parse(self._statement)):
            return []  # drivers differ on which statement's result they give
        if outcome.row_count is not None and outcome.row_count >= 0:
            query.data["row_count"] = outcome.row_count
        rows: list[Any] = []
        with suppress(Exception):  # a value that the driver cannot convert fails when the application fetches it
            if outcome.first_rows:
                rows = [snapshot(row) for row in outcome.first_rows(MAX_IMAGES if self._watch else MAX_ROWS)]
                query.set_rows(outcome.labels, rows)
        return [dict(zip(outcome.labels, row)) for row in rows] if self._watch else []

    def _find_key(self, query: Query, server: Server) -> Reading[None]:
        names = [name for name in (query.shape.schema, query.shape.table) if name]
        spelt = [quote_name(name if quote_name(name) in self._statement else name.lower()) for name in names]
        table = yield from catalog.describe_table(server.database, ".".join(spelt))
        if table:
            query.data.update(table=table.name, primary_key=table.key)
