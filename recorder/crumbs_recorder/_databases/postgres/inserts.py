"""The rows of an INSERT: found by the keys that it gives, else by those that it returns, else by being new."""

from __future__ import annotations

from collections.abc import Sequence

from crumbs_recorder._databases.parameters import any_of, shift
from crumbs_recorder._databases.postgres.reads import Reading, literal
from crumbs_recorder._databases.postgres.rows import PgRow
from crumbs_recorder._databases.postgres.snapshots import WRITTEN_HERE
from crumbs_recorder._databases.postgres.watch import Pairs, PgWatch, WriteResult, changed, equal
from crumbs_recorder._databases.postgres.writes import DEFAULT, Expression, parse_expression
from crumbs_recorder._databases.queries import AMBIGUOUS, MAX_IMAGES, NoImages
from crumbs_recorder._shared.sql import quote_name

_MAX_SCANNED_BYTES = 8 * 2**20
_KEY_WINDOW = 10_000
"""How far below its last value the keys are looked for, if a sequence had given out none before."""


class InsertWatch(PgWatch):
    """Watches an INSERT, with or without ON CONFLICT."""

    def prepare(self, in_transaction: bool) -> Reading[None]:
        write = self._write
        unique = self._table.constraints.get(write.conflict, []) if isinstance(write.conflict, str) else write.conflict
        self._conditions = self._given((unique or []) if write.upserts else self._table.key)
        self._before: Sequence[PgRow | None] = [None] * len(self._conditions)
        self._range = "false"
        if self._conditions and write.conflict is not None:
            self._before = yield from self._rows.each(self._conditions)
        elif write.upserts:
            raise NoImages("the statement does not spell out the values that may conflict")
        elif not self._conditions and not (self._returns_key() and len(self._shifts or ()) == 1):
            self._range = yield from self._range_of_new_rows()
        elif not in_transaction:
            yield from self._rows.evaluate("NULL")  # for its snapshot

    def find(self, result: WriteResult) -> Reading[Pairs]:
        conditions, before = self._conditions, self._before
        if not conditions and len(self._shifts or ()) == 1:
            conditions = [equal(self._table.key, [*map(literal, key)]) for key in self._returned_keys(result)]
            before = [None] * len(conditions)
        if not conditions:
            return [(None, row) for row in (yield from self._new_rows(result))]
        after = yield from self._rows.each([f"{condition} AND {self._is_new(result)}" for condition in conditions])
        pairs = changed(before, after)
        if pairs and not self._was_alone(result):
            # An upsert locks the row that it updates, which another writer may have inserted a moment before.
            if self._write.upserts and any(old or (new and new.was_locked) for old, new in pairs):
                raise NoImages(AMBIGUOUS)
            versions = [(new, new) for _, new in pairs if new]
            if result.commits and not (yield from self._rows.all_meet(versions, self._as_given("_after"))):
                raise NoImages(AMBIGUOUS)
        return pairs

    def _range_of_new_rows(self) -> Reading[str]:
        """Return a condition that is quick to test, and leaves out the rows that this transaction has so far."""
        key = self._table.key
        if self._table.sequence and set(self._values(key[0])) == {DEFAULT}:
            column, last = quote_name(key[0]), f"(SELECT pg_sequence_last_value({self._table.sequence}))"
            previous = yield from self._rows.evaluate(last)
            return f"{column} > {f'{last} - {_KEY_WINDOW}' if previous is None else previous} AND {column} <= {last}"
        name = literal(self._write.table)
        parts = f"SELECT relid FROM pg_partition_tree({name}) UNION SELECT {name}::regclass"
        small = f"(SELECT sum(pg_relation_size(relid)) <= {_MAX_SCANNED_BYTES} FROM ({parts}) _parts)"
        written = f"(SELECT txid_current_if_assigned() IS NOT NULL) AND {WRITTEN_HERE}"
        command = yield from self._rows.evaluate(
            f"(SELECT coalesce(max(cmin::text::bigint), -1) FROM {self._write.source} WHERE {small} AND {written})"
        )
        return f"{small} AND cmin::text::bigint > {command}"

    def _new_rows(self, result: WriteResult) -> Reading[list[PgRow]]:
        if result.row_count is None:
            raise NoImages("the driver does not tell how many rows were inserted")
        new = f"{self._range} AND {self._is_new(result)}"
        found = yield from self._rows.exactly(result.row_count, new)
        had_other_writers = bool(result.commits) and not self._was_alone(result)
        if had_other_writers or (not found and self._table.has_triggers):
            found = yield from self._rows.exactly(result.row_count, f"{new} AND {self._as_given(self._write.alias)}")
        if had_other_writers and not found:
            raise NoImages(AMBIGUOUS)
        return found

    def _as_given(self, alias: str) -> str:
        """Return the condition that a row has the values of one of the statement's rows."""
        rows, shifts = self._write.rows, self._shifts
        if not rows or not shifts or len(rows) * len(shifts) > MAX_IMAGES:
            raise NoImages(AMBIGUOUS)
        expected: list[dict[str, str]] = [{} for _ in rows]
        for name, column in self._table.columns.items():
            for row, value in zip(expected, self._values(name)):
                if value is DEFAULT and column.default:
                    value = parse_expression(column.default)
                if self._is_repeatable(value):
                    row[name] = value.sql
        return any_of([shift(self._holds(alias, row), by) for by in shifts for row in expected])

    def _values(self, column: str) -> list[Expression]:
        """Return what each row of VALUES gives a column. It is empty if a query fills that column."""
        columns = list(self._table.columns) if self._write.columns is None else self._write.columns
        if column not in columns:
            return [DEFAULT] * len(self._write.rows or [None])
        place = columns.index(column)
        given = [row[place] if place < len(row) else DEFAULT for row in self._write.rows or ()]
        return [DEFAULT if value.sql.upper() == "DEFAULT" else value for value in given]

    def _given(self, columns: list[str]) -> list[str]:
        """Return a condition for each row, if the statement spells out these columns in all of them."""
        given = [self._values(column)[:MAX_IMAGES] or [DEFAULT] for column in columns]
        for value in (value for values in given for value in values):
            if value is DEFAULT or value.has_query or self._is_volatile(value) or not self._can_resend(value.sql):
                return []
        conditions = [equal(columns, [value.sql for value in row]) for row in zip(*given)]
        return [shift(condition, by) for by in self._shifts or () for condition in conditions][:MAX_IMAGES]
