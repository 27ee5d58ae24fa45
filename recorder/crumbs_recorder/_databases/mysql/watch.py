"""Finds the rows of a write by reads on either side of it, and decides whether their changes are that write's.

Other writers may get in between. The server counts the rows that all its clients change, so where that count grew only
by the statement's own, what changed is the statement's doing. Otherwise a row must hold what the statement wrote to it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from crumbs_recorder._databases.mysql.catalog import MySqlTable
from crumbs_recorder._databases.mysql.drivers import Result
from crumbs_recorder._databases.mysql.rows import SMALL_TABLE, Pair, Row, RowReader
from crumbs_recorder._databases.mysql.writes import MySqlWrite
from crumbs_recorder._databases.parameters import any_of, can_resend, shift
from crumbs_recorder._databases.queries import AMBIGUOUS, MAX_IMAGES, NoImages

_OUT_OF_DATE = "other rows on the server changed meanwhile, so `before` may be out of date"
_NOT_COMPARED = ("date", "time", "json", "float", "double")
"""The types whose stored value is often not quite the one that was given."""


class Effect(NamedTuple):
    """What a write did, as its results say."""

    results: list[Result]
    """Several for an `executemany` that the driver sent in parts."""
    matched: int
    changed: int
    in_transaction: bool

    def count_of(self, pair: Pair) -> int:
        """Return how much a row that an upsert or a REPLACE changed has added to `changed`."""
        if self.results[0].labels:  # with RETURNING the count is that of the rows returned
            return 1 if pair[1] else 0
        return 2 if all(pair) else 1


class Watch:
    """One write. `shifts` has the place of each parameter set among the parameters. Its methods raise `NoImages`."""

    def __init__(self, write: MySqlWrite, table: MySqlTable, rows: RowReader, shifts: list[int]) -> None:
        self.write, self.table, self.rows, self.shifts = write, table, rows, shifts
        self.caveat: str | None = None
        """What is doubtful about the rows that were found."""
        self.before: Sequence[Row] = ()
        self._changes: tuple[int, int] | None = None

    def prepare(self) -> None:
        """Read what will be gone after the write."""
        raise NotImplementedError

    def find(self, effect: Effect) -> list[Pair]:
        """Read the rows of the write, which has succeeded."""
        raise NotImplementedError

    def can_resend(self, sql: str) -> bool:
        """Tell whether the parameters in a part of the statement can be sent without the application's adapters."""
        return all(can_resend(shift(sql, by), self.rows.parameters) for by in self.shifts)

    def _was_alone(self, own_changes: int) -> bool:
        """After a rollback, `before` may hold what another transaction had written and never committed."""
        now = self.rows.changes_on_server()
        if now is None or self._changes is None:
            return False
        if self.before and now[1] != self._changes[1]:
            raise NoImages(AMBIGUOUS)
        return now[0] - self._changes[0] <= own_changes

    def _pair(self, after: Sequence[Row]) -> list[Pair]:
        """Pair the rows before with those after, by their keys."""
        new = {self.rows.key(row): row for row in after}
        pairs: list[Pair] = [(row, new.pop(self.rows.key(row), None)) for row in self.before]
        return pairs + [(None, row) for row in new.values()]

    def _having_keys_of_before(self) -> list[str]:
        return [self.rows.having_key(self.rows.key(row)) for row in self.before]


class ChangeWatch(Watch):
    """Watches an UPDATE or a DELETE, whose own WHERE finds its rows beforehand."""

    def prepare(self) -> None:
        limit = self.write.limit
        self._changes = self.rows.changes_on_server()
        condition = any_of([shift(self.write.where.sql, by) for by in self.shifts])
        self.before = self.rows.where(condition, limit.sql if limit else None)

    def find(self, effect: Effect) -> list[Pair]:
        pairs = self._pair(self.rows.each(self._having_keys_of_before()))
        is_whole = len(self.shifts) == 1 and effect.matched <= MAX_IMAGES
        if len(pairs) > effect.matched or (is_whole and len(pairs) != effect.matched):
            raise NoImages(AMBIGUOUS)
        if self.write.operation == "DELETE":
            if any(after for _, after in pairs):
                raise NoImages(AMBIGUOUS)
            self.caveat = None if self._was_alone(effect.changed) else _OUT_OF_DATE
            return pairs
        if not all(after for _, after in pairs):
            raise NoImages(AMBIGUOUS)
        if not effect.changed:  # whatever another writer did first, the statement left the rows as it found them
            pairs = [(after, after) for _, after in pairs]
        if is_whole and sum(before != after for before, after in pairs) != effect.changed:
            raise NoImages(AMBIGUOUS)
        if not self._was_alone(effect.matched):  # MariaDB also counts a row that stays as it was
            tests = [(old, self._becomes(old, new, effect)) for old, new in pairs if old and new]
            if not self.rows.all_meet(tests):
                raise NoImages(AMBIGUOUS)
            self.caveat = _OUT_OF_DATE
        return pairs

    def _becomes(self, before: Row, after: Row, effect: Effect) -> str:
        """Return the condition that SET makes one row of the other."""
        tests = []
        for name, column in self.table.columns.items():
            value, old, new = (
                self.write.assignments.get(name),
                self.rows.cell(before, name),
                self.rows.cell(after, name),
            )
            if column.type.startswith(_NOT_COMPARED) or column.extra.endswith(" generated"):
                continue
            if value and value.is_constant and self.can_resend(value.sql):
                tests.append((value.sql, self.rows.mark(new)))
            elif old != new and not (value and effect.in_transaction):  # in a transaction the row is still locked
                raise NoImages(AMBIGUOUS)
        return any_of(
            [" AND ".join(f"({shift(sql, by)}) <=> {new}" for sql, new in tests) or "true" for by in self.shifts]
        )


class TableWatch(Watch):
    """Watches any write to a small table, by reading all of it."""

    def prepare(self) -> None:
        self._changes = self.rows.changes_on_server()
        self.before = self._whole_table(0)

    def find(self, effect: Effect) -> list[Pair]:
        after, operation = self._whole_table(MAX_IMAGES), self.write.operation
        pairs = self._pair(after) if self.table.key else self._pair_without_keys(after)
        pairs = [(old, new) for old, new in pairs if old != new]
        if operation == "UPDATE" and len(pairs) == 2 and pairs[0][1] is None and pairs[1][0] is None:
            pairs = [(pairs[0][0], pairs[1][1])]  # its key has changed
        affected = sum(map(effect.count_of, pairs)) if self.write.may_conflict else len(pairs)
        own = effect.matched if operation == "UPDATE" else sum(bool(old) for old, _ in pairs)
        if affected != effect.changed or not self._was_alone(own):
            raise NoImages(AMBIGUOUS)
        return pairs[:MAX_IMAGES]

    def _whole_table(self, grown_by: int) -> Sequence[Row]:
        rows = self.rows.whole_table(grown_by)
        if rows is None:
            raise NoImages(f"the rows cannot be found by a key, and the table has over {SMALL_TABLE}")
        return rows

    def _pair_without_keys(self, after: Sequence[Row]) -> list[Pair]:
        gone = list((Counter(self.before) - Counter(after)).elements())
        new = list((Counter(after) - Counter(self.before)).elements())
        if self.write.operation == "UPDATE" and len(after) == len(self.before):
            return list(zip(self.before, after))  # an updated row keeps its place
        return [*((row, None) for row in gone), *((None, row) for row in new)]
