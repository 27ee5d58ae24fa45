"""A statement that repeats very often in one run is only counted, and one event stands for all those runs of it."""

from __future__ import annotations

import functools
import re
from weakref import WeakSet

from crumbs_recorder._core.spans import Span, active, current
from crumbs_recorder._databases.queries import Query, Transaction
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.sql import WRITES, shape
from crumbs_recorder._transport import process

MAX_RECORDED = 300
"""How often a statement is recorded whole within one window."""
WINDOW_SECONDS = 60.0
"""Counting starts over after this long, so that a long-lived process is never left without whole events."""
_MIN_FOLDED = 10
_MAX_RUNS = 64
_MAX_STATEMENTS = 2000
_LONGEST = 100_000
_LONGEST_CACHED = 16_000
_LITERAL = re.compile(r"""("[^"]*")|'[^']*(?:''[^']*)*'|-?\b\d[\w.]*""")

_open: WeakSet[RepeatCounter] = WeakSet()


class RepeatCounter:
    """How often one statement has run, whatever its values. While it is folded, `query` is the event for that."""

    def __init__(self, statement: str, transaction: Transaction) -> None:
        operation = shape(statement).operation
        self.writes = operation in WRITES
        self.reads = operation == "SELECT"
        self.foldable = self.writes or self.reads
        self.recorded = 0
        self.images = 0
        self.query: Query | None = None
        self.count = 0
        self.rows: float = 0
        """NaN once the driver has had no count for a run."""
        self.seconds = 0.0
        self._committed: tuple[int, float, float] = (0, 0, 0.0)
        self._transaction = transaction

    def fold_into(self, query: Query) -> None:
        """Count further runs in this query, until `release` or the end of the request."""
        self.count, self.rows, self.seconds, self._committed = 0, 0, 0.0, (0, 0, 0.0)
        query.data["folded"] = 1
        if self.writes:
            query.data["no_images"] = f"the statement had already run {MAX_RECORDED} times"
        self.query = query
        _open.add(self)
        if query.within and not query.within.root.finished:
            query.within.root.held.add(self)

    def commit(self) -> None:
        """Note that the runs so far can no longer be rolled back."""
        self._committed = (self.count, self.rows, self.seconds)

    def release(self) -> None:
        """Finish the event. Runs that are not committed yet get one of their own, which a rollback can name."""
        query, self.query = self.query, None
        if query is None:
            return
        _open.discard(self)
        if query.within:
            query.within.root.held.discard(self)
        if not self.writes:
            self.commit()
        count, rows, seconds = self._committed
        if count:
            rest = _copy(query) if self.count > count else None
            self._finish(query, count, rows, seconds, in_transaction=False)
            query = rest
        if query:
            self._finish(query, self.count - count, self.rows - rows, self.seconds - seconds, in_transaction=True)
        if self.count < _MIN_FOLDED:  # folding that is cut short each time saves nothing
            self.recorded = 0

    def _finish(self, query: Query, count: int, rows: float, seconds: float, in_transaction: bool) -> None:
        query.data["folded"] = count
        query.span.event["duration_ms"] = seconds * 1000
        if self.writes:
            query.data["in_transaction"] = in_transaction
            if rows >= 0:
                query.data["row_count"] = int(rows)
            if in_transaction:
                self._transaction.follow(query, still_open=True, failed=False)
        query.finish()


class Repeats:
    """The counters of one connection, apart for each request or other run."""

    def __init__(self, transaction: Transaction) -> None:
        self.uncommitted: set[RepeatCounter] = set()
        """The folded writes that have run in the open transaction."""
        self._transaction = transaction
        self._runs: dict[str | None, dict[str | int, RepeatCounter]] = {}
        self._window_ends = 0.0

    def counter(self, statement: str, now: float) -> RepeatCounter:
        """Return the current run's counter for a statement. `now` is the monotonic time."""
        if now > self._window_ends:
            self.release()
            self._window_ends = now + WINDOW_SECONDS
        span = current()
        counters = self._runs.get(span.root.id if span else None)
        if counters is None:
            counters = self._add_run(span)
        return counters.get(statement) or self._add_statement(counters, statement)

    def commit(self) -> None:
        """Note that the open transaction was committed."""
        while self.uncommitted:
            self.uncommitted.pop().commit()

    def settle(self) -> None:
        """Hand the uncommitted runs to the transaction, before something that may undo them or some of them."""
        while self.uncommitted:
            self.uncommitted.pop().release()

    def release(self) -> None:
        """Finish all events, and start counting anew."""
        runs, self._runs = self._runs, {}
        self.settle()
        for counters in runs.values():
            for counter in list(counters.values()):
                counter.release()

    def __del__(self) -> None:
        with guarded:
            self.release()

    def _add_run(self, span: Span | None) -> dict[str | int, RepeatCounter]:
        if len(self._runs) >= _MAX_RUNS:  # the oldest has most likely ended
            for counter in list(self._runs.pop(next(iter(self._runs))).values()):
                if counter.query:
                    counter.release()
        return self._runs.setdefault(span.root.id if span else None, {})

    def _add_statement(self, counters: dict[str | int, RepeatCounter], statement: str) -> RepeatCounter:
        """Statements that differ only in their literals share a counter."""
        if len(statement) > _LONGEST:
            return RepeatCounter(statement, self._transaction)
        outline = _outline(statement) if len(statement) <= _LONGEST_CACHED else _outline.__wrapped__(statement)
        counter = counters.get(outline)
        if counter is None:
            counter = RepeatCounter(statement, self._transaction)
            if len(counters) < _MAX_STATEMENTS:
                counters[outline] = counter
                if len(statement) <= _LONGEST_CACHED:
                    counters[statement] = counter
        return counter


@functools.lru_cache(maxsize=512)
def _outline(statement: str) -> int:
    return hash(tuple(_LITERAL.split(statement)))


def _copy(query: Query) -> Query:
    token = active.set(query.within)
    try:
        copy = Query(query.data["system"], query.statement, None, None)
    finally:
        active.reset(token)
    copy.data.update(query.data)
    return copy


def _release_all() -> None:
    for counter in list(_open):
        counter.release()


def _forget_parent() -> None:
    """The parent reports its own counts, so a forked child starts new events."""
    for counter in list(_open):
        counter.query = None


process.before_flush.append(_release_all)
real.posix.register_at_fork(after_in_child=_forget_parent)
