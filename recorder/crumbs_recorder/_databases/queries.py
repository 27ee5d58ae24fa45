"""What every database integration records alike: a statement with its rows, and how each transaction ended."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from weakref import ref

from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._databases.origin import HOUSEKEEPING, origin
from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.snapshot import POSITIONAL, plain_text, snapshot
from crumbs_recorder._shared.sql import MAX_PARSED, MAX_STATEMENT, WRITES, StatementShape, shape
from crumbs_recorder._transport import process

MAX_ROWS = 20
MAX_IMAGES = 100
MAX_PARAMETER_SETS = 10
NOT_SINGLE = "only a single-table INSERT, UPDATE or DELETE has images"
AMBIGUOUS = "the rows could not be told from those of other writers"
SWITCHED_OFF = "row images are switched off"
_MAX_WRITES = 1000
_READS_AND_SETTINGS = ("SELECT", "PRAGMA", "SHOW", "SET", "SQL")
_ENDS = ("COMMIT", "END", "ROLLBACK", "ABORT")
_TAKES_LOCK = re.compile(r"IMMEDIATE|EXCLUSIVE|;\s*\w", re.IGNORECASE)

_Description = tuple[StatementShape, bool, str, dict[str, Any]]
"""A statement's shape, whether it writes, its event's name, and the start of that event's data."""

_reading: set[ref[Query]] = set()


class NoImages(Exception):
    """The message says why a write has no rows before and after. It is stored as `no_images`."""


def begin(system: str, statement: str, params: Any = None) -> Query | None:
    """The query for a statement that is about to run. None if a driver or an ORM runs it for its own needs."""
    statement, caller = str.__str__(statement), origin()
    if caller != HOUSEKEEPING:
        return Query(system, statement, params, caller)
    return None if shape(statement).operation in _READS_AND_SETTINGS else Query(system, statement, params, None)


def watch_sets(query: Query, sets: Iterable[Any]) -> Iterator[Any]:
    """Pass on the parameter sets of an `executemany`, copying the first few: a generator may reuse one list."""
    copies: list[Any] = []
    for parameters in sets:
        if len(copies) < MAX_PARAMETER_SETS:
            with guarded:
                copies.append(snapshot(parameters, POSITIONAL))
                query.data["params"] = copies
        yield parameters


def _describe(system: str, statement: str, known: StatementShape | None = None) -> _Description:
    found = known or shape(statement, system)
    writes, name = found.operation in WRITES, plain_text(found.operation)
    data = {"system": system, "statement": plain_text(statement, MAX_STATEMENT), "operation": name}
    if found.table and (writes or known or name in ("SELECT", "COPY")):
        data["table"] = plain_text(found.table)
        name = f"{name} {data['table']}"
    elif found.table and name == "CALL":
        name = f"CALL {plain_text(found.table)}"
    return found, writes, name, data


_describe_short = functools.lru_cache(maxsize=512)(_describe)


class Query:
    """One statement. Begin it before the statement runs, and end it with `fail`, `finish` or `read`."""

    def __init__(
        self, system: str, statement: str, params: Any, caller: str | None, known: StatementShape | None = None
    ) -> None:
        """`known` is the shape of a statement that is not SQL."""
        self.statement = statement
        if known or len(statement) > MAX_STATEMENT:
            self.shape, self.writes, name, data = _describe(system, statement, known)
        else:
            self.shape, self.writes, name, data = _describe_short(system, statement)
        self.data = data = data.copy()
        if params is not None and (copied := snapshot(params, POSITIONAL)):
            data["params"] = copied
        data["caller"] = caller
        self.within = current()
        self.span = Span("db.query", name, data, None, self.within)
        self._reference: ref[Query] | None = None
        self._labels: tuple[str, ...] = ()
        self._rows: list[Any] = []
        self.fetched = 0

    @property
    def location(self) -> dict[str, Any]:
        """The fields that say where the statement ran."""
        return {field: self.data[field] for field in ("database", "schema") if field in self.data}

    def fail(self, error: BaseException) -> None:
        """The statement raised. It is recorded here, because the application may swallow the error."""
        self.data["error"] = error_text(error)
        self.finish("error")

    def add_image(
        self, table: str, key: Sequence[str], before: dict[str, Any] | None, after: dict[str, Any] | None
    ) -> None:
        """Record a row that this write changed. `key` names the columns that identify it."""
        operation = "UPDATE"
        if before is None:
            operation = "INSERT"
        elif after is None:
            operation = "DELETE"
        row = after or before or {}
        data = {"table": table, "operation": operation, "key": {name: row.get(name) for name in key}}
        data.update(self.location)
        emit("db.row", f"{operation} {table}", {**data, "before": before, "after": after}, self.span)

    def read(self, labels: Iterable[str]) -> None:
        """Keep the event open for the rows that the application fetches, until `release` or the end of its request."""
        self.span.stop_clock()
        self._labels = tuple(labels)
        self._reference = ref(self, _reading.discard)
        _reading.add(self._reference)
        if self.within and not (root := self.span.root).finished:
            root.held.add(self)

    def add_rows(self, rows: Sequence[Any], seconds: float = 0.0) -> None:
        """Note rows that the application fetched, in whatever form its driver made them."""
        if self.span.finished:
            return
        if rows and self.fetched < MAX_ROWS:
            for row in rows[: MAX_ROWS - self.fetched]:
                self._rows.append(snapshot(row, POSITIONAL))
        self.fetched += len(rows)
        self.span.event["duration_ms"] += seconds * 1000

    def set_rows(self, labels: Iterable[str], rows: list[list[Any]]) -> None:
        """Note the first rows, already copied, of a result that arrived whole."""
        self._set_result(tuple(labels), rows[:MAX_ROWS])
        if not self.writes:
            self.data.setdefault("row_count", len(rows))

    def release(self, exhausted: bool = False) -> None:
        """No more rows will be fetched. A result that was never looked at gets no count, as it may not be empty."""
        if (self.fetched or exhausted) and not self.span.finished:
            self._set_result(self._labels, self._rows)
            if self.fetched >= self.data.get("row_count", 0):
                self.data["row_count"] = self.fetched
        self.finish()

    def finish(self, status: str = "ok") -> None:
        """Queue the event."""
        if self._reference:
            _reading.discard(self._reference)
            if self.within:
                self.within.root.held.discard(self)
        self.span.finish(status)

    def _set_result(self, labels: tuple[str, ...], rows: list[Any]) -> None:
        """The helper finds the rows' columns. For that it needs more of a long statement than is stored."""
        result: dict[str, Any] = {"labels": labels, "rows": rows}
        if len(self.statement) > MAX_STATEMENT:
            result["statement"] = self.statement[:MAX_PARSED]
        self.span.event["result"] = result


class Transaction:
    """The writes on one connection that are not committed yet. Each of its queries is given `database`."""

    def __init__(self, system: str, database: str | None = None) -> None:
        self.database = database
        self._system = system
        self._writes: list[Query] = []
        self._savepoints: list[tuple[str, int]] = []
        self._tried_to_write = False

    @property
    def is_followed(self) -> bool:
        """Whether the open transaction has done more than read."""
        return bool(self._tried_to_write or self._savepoints or self._writes)

    def begin(self, statement: str, params: Any = None) -> Query | None:
        """As `begin`, but with no query for a BEGIN that takes no lock, or the end of a transaction without writes."""
        if statement[:7] == "SELECT ":
            return self.begin_anyway(statement, params)
        operation, savepoint, _ = shape(statement, self._system)
        if operation in ("BEGIN", "START") and not _TAKES_LOCK.search(statement):
            return None
        if operation in _ENDS and not savepoint and not self._tried_to_write and ";" not in statement.rstrip("; \n"):
            self._savepoints.clear()
            return None
        query, error = self.begin_anyway(statement, params), sys.exc_info()[1]
        if query and operation == "ROLLBACK" and isinstance(error, Exception):
            query.data["reason"] = f"after {error_text(error)}"  # which the application may never report
        return query

    def begin_anyway(self, statement: str, params: Any = None) -> Query | None:
        """As `begin`, but also for the start or end of a transaction without writes."""
        query = begin(self._system, statement, params)
        if query and self.database:
            query.data["database"] = self.database
        return query

    def fail_unrecorded(self, statement: str, error: BaseException) -> None:
        """Record a statement that `begin` skipped, because it has failed."""
        query = self.begin_anyway(statement)
        if query:
            query.fail(error)

    def follow(self, query: Query, still_open: bool, failed: bool) -> None:
        """Take note of any statement that has run, before its event is finished."""
        operation, savepoint, _ = query.shape
        if operation == "SELECT" and not (failed or self.is_followed):
            return
        self._tried_to_write |= query.writes
        if query.writes and not failed:
            query.data["in_transaction"] = still_open
            if still_open and (len(self._writes) < _MAX_WRITES or "folded" in query.data):
                self._writes.append(query)
        if operation == "SAVEPOINT" and not failed:
            self._savepoints.append((str(savepoint).lower(), len(self._writes)))
        elif operation == "RELEASE" and not failed:
            self._unwind(str(savepoint), keep=False)
        elif operation in ("ROLLBACK", "ABORT") and not failed:
            self._undo(self._unwind(savepoint, keep=True) if savepoint else 0, query)
        elif failed and not still_open:
            self.abandon("an error ended the transaction")
        if not still_open:
            self.commit(query)

    def commit(self, ending: Query | None = None) -> None:
        """Record a COMMIT in each bundle that has writes, except the one that has the COMMIT statement itself."""
        statement_cid = ending.span.cid if ending and ending.shape.operation in ("COMMIT", "END") else None
        for cid, writes in _by_bundle(self._writes).items():
            if cid != statement_cid:
                self._emit_outcome(writes[-1], "COMMIT", {})
        self._writes, self._savepoints, self._tried_to_write = [], [], False

    def abandon(self, reason: str) -> None:
        """Record that the transaction is gone, although the application did not roll it back."""
        self._undo(0, None, reason)
        self._savepoints, self._tried_to_write = [], False

    def __del__(self) -> None:
        with guarded:
            self.abandon("the connection was dropped without a commit")

    def _unwind(self, name: str, keep: bool) -> int:
        """Forget the savepoints after the named one, and without `keep` that too. Returns the writes before it."""
        for place in reversed(range(len(self._savepoints))):
            if self._savepoints[place][0] == name.lower():
                writes = self._savepoints[place][1]
                del self._savepoints[place + 1 if keep else place :]
                return writes
        return len(self._writes)

    def _undo(self, start: int, rollback: Query | None, reason: str | None = None) -> None:
        undone, self._writes = self._writes[start:], self._writes[:start]
        for cid, writes in _by_bundle(undone).items():
            data: dict[str, Any] = {"rolled_back": [write.span.id for write in writes]}
            if rollback and rollback.span.cid == cid:
                rollback.data.update(data)
            else:
                self._emit_outcome(
                    writes[-1], "ROLLBACK", {**data, "reason": reason or "other work shared the connection"}
                )

    def _emit_outcome(self, write: Query, operation: str, data: dict[str, Any]) -> None:
        """Put the outcome in the bundle of a write, which may not be the current one."""
        data = {"system": self._system, "operation": operation, **data}
        if "database" in write.data:
            data["database"] = write.data["database"]
        emit("db.query", operation, data, write.within, cid=write.span.cid, status="ok")


def _by_bundle(writes: list[Query]) -> dict[str, list[Query]]:
    groups: dict[str, list[Query]] = {}
    for write in writes:
        groups.setdefault(write.span.cid, []).append(write)
    return groups


def _release_all() -> None:
    for reference in list(_reading):
        if query := reference():
            query.release()


process.before_flush.append(_release_all)
