"""The rows of an UPDATE or DELETE, which its own WHERE finds beforehand."""

from __future__ import annotations

from crumbs_recorder._databases.parameters import any_of, shift
from crumbs_recorder._databases.postgres.reads import Reading, literal
from crumbs_recorder._databases.postgres.rows import PgRow
from crumbs_recorder._databases.postgres.watch import Pairs, PgWatch, WriteResult, changed, equal
from crumbs_recorder._databases.queries import AMBIGUOUS, NoImages
from crumbs_recorder._shared.sql import quote_name


class ChangeWatch(PgWatch):
    """Watches an UPDATE or a DELETE."""

    def prepare(self, in_transaction: bool) -> Reading[None]:
        where = self._write.where
        if self._shifts is None:
            raise NoImages("the parameters come from an iterator")
        if self._is_volatile(where):
            raise NoImages("the condition calls a volatile function")
        if not self._can_resend(where.sql):
            raise NoImages("a value in the condition needs an adapter of the application")
        self._before = yield from self._rows.where(any_of([shift(where.sql, by) for by in self._shifts]))

    def find(self, result: WriteResult) -> Reading[Pairs]:
        successors = [self._successor(row) for row in self._before]
        if self._write.operation == "DELETE":
            left = yield from self._rows.each(successors)
            gone = [row for row, successor in zip(self._before, left) if successor is None]
            if not (self._was_alone(result) or self._identifies(gone, result)):
                raise NoImages(AMBIGUOUS)
            return [(row, None) for row in gone]
        after = yield from self._rows.each([f"{successor} AND {self._is_new(result)}" for successor in successors])
        pairs = changed(self._before, after)
        if pairs and not self._was_alone(result):
            versions = [(old, new) for old, new in pairs if old and new]
            if result.commits and not self._identifies([new for _, new in versions], result):
                raise NoImages(AMBIGUOUS)
            if not (yield from self._rows.all_meet(versions, self._is_result_of_set(result))):
                raise NoImages(AMBIGUOUS)
        return pairs

    def _successor(self, row: PgRow) -> str:
        key = self._table.key
        if key and set(key).isdisjoint(self._write.assignments):
            return equal(key, [literal(value) for value in row.key])
        partition = literal(row.partition)
        return f"tableoid = {partition}::regclass AND ctid = (SELECT currtid2({partition}, {literal(row.place)}))"

    def _identifies(self, rows: list[PgRow], result: WriteResult) -> bool:
        """Tell whether the statement returned the keys of these rows, or chose them by a unique column."""
        if keys := self._returned_keys(result):
            return all(row.key in keys for row in rows)
        unique = any(self._write.pinned.issuperset(columns) for columns in self._table.constraints.values())
        return unique and result.row_count == len(self._before)

    def _is_result_of_set(self, result: WriteResult) -> str:
        """Return the condition that `_after` is what the statement makes of a row."""
        values = {}
        for name, column in self._table.columns.items():
            value, is_time = self._write.assignments.get(name), column.type.startswith("timestamp")
            if value is None:
                if not (column.generated or (is_time and self._table.has_triggers)):
                    values[name] = f"{self._write.alias}.{quote_name(name)}"
            elif self._is_repeatable(value):
                values[name] = value.sql
            elif result.commits and not is_time:  # a later writer may have set it again
                raise NoImages(AMBIGUOUS)
        condition, shifts = self._holds("_after", values), self._shifts or []
        if len(shifts) > 1:
            condition = f"({self._write.where.sql}) AND {condition}"
        return any_of([shift(condition, by) for by in shifts])
