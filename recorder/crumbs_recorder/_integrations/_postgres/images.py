"""Rows before and after a write, from reads on either side of it. The statement itself is never changed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from crumbs_recorder._app.queries import MAX_IMAGES, Query
from crumbs_recorder._app.sql import quote_name
from crumbs_recorder._integrations._postgres.catalog import Table, describe_table, volatile_functions
from crumbs_recorder._integrations._postgres.reads import NoImages, Read, Reading, literal, mark_parameters, shift
from crumbs_recorder._integrations._postgres.rows import Row, Rows
from crumbs_recorder._integrations._postgres.writes import Expression, Write, parse_write

_DEFAULT = Expression("DEFAULT")
_LONGEST = 100_000
_MAX_SCANNED_BYTES = 8 * 2**20
_NEAR = 10_000
"""How far below the last value of its sequence the keys of a statement's rows are looked for."""
_WRITER = "(txid_snapshot_xmax(txid_current_snapshot()) >> 32 << 32) + xmin::text::bigint"

Pairs = list[tuple["Row | None", "Row | None"]]


def watch(database: Any, statement: str, style: str, sets: Sequence[Any] | None) -> Reading[Watch]:
    """Get ready for a write. `sets` has its parameters, and is None if they come from an iterator."""
    if len(statement) > _LONGEST:
        raise NoImages("the statement is too long")
    marked, keys = mark_parameters(statement, style)
    write = parse_write(marked)
    table = yield from describe_table(database, write.table)
    if not table or not table.stores_rows:
        raise NoImages("the table cannot be watched")
    try:
        parameters = [values[key] for values in (sets or ())[:MAX_IMAGES] for key in keys]
    except (LookupError, TypeError):
        raise NoImages("the parameters do not fit the statement") from None
    shifts = None if sets is None else [number * len(keys) for number in range(min(len(sets), MAX_IMAGES))]
    kind = _Insert if write.operation == "INSERT" else _Change
    watcher = kind(write, table, Rows(write, table, parameters), shifts)
    yield from watcher.prepare((yield from volatile_functions(database)))
    if write.rows and sets is not None and write.conflict is None:
        watcher.expected = len(write.rows) * len(sets)
    return watcher


class Watch:
    """One write. Its methods raise `NoImages`."""

    def __init__(self, write: Write, table: Table, rows: Rows, shifts: list[int] | None) -> None:
        self.expected: int | None = None
        """The number of rows, where the statement tells."""
        self._write, self._table, self._rows, self._shifts = write, table, rows, shifts

    def prepare(self, volatile: list[str]) -> Reading[None]:
        """Read what will be gone after the write."""
        raise NotImplementedError

    def record(self, query: Query, returned: list[dict[str, Any]], in_transaction: bool) -> Reading[None]:
        """Record the rows of the write, which has succeeded."""
        count = query.data.get("row_count", self.expected)
        pairs = [] if count == 0 else (yield from self._pairs(count, returned, in_transaction))
        if count is not None and len(pairs) > count:
            raise NoImages("the rows could not be told from those of other writers")
        for before, after in pairs:
            query.add_image(self._table.name, self._table.key, before and before.values, after and after.values)
        query.data["table"] = self._table.name
        if any(before and before.contested for before, _ in pairs):
            query.data["no_images"] = "another transaction was changing these rows, so `before` may be out of date"
        if len(pairs) == MAX_IMAGES != count:
            query.data["no_images"] = f"only the first {MAX_IMAGES} rows are kept"
        elif count is not None and len(pairs) < count:
            query.data["no_images"] = f"{count - len(pairs)} of the rows were not found"
        elif count is None and len(self._shifts or ()) == MAX_IMAGES:
            query.data["no_images"] = f"only the first {MAX_IMAGES} parameter sets are followed"
        elif count is None:
            count = len(pairs)
        if count is not None:
            query.data["row_count"] = count

    def _pairs(self, count: int | None, returned: list[dict[str, Any]], in_transaction: bool) -> Reading[Pairs]:
        raise NotImplementedError


class _Change(Watch):
    """An UPDATE or DELETE: its own WHERE finds the rows beforehand."""

    def prepare(self, volatile: list[str]) -> Reading[None]:
        where = self._write.where
        if self._shifts is None:
            raise NoImages("the parameters come from an iterator")
        if not where.calls.isdisjoint(volatile):
            raise NoImages("the condition calls a volatile function")
        condition = " OR ".join(f"({shift(where.sql, by)})" for by in self._shifts)
        self._before = yield from self._rows.where(condition or "false")

    def _pairs(self, count: int | None, returned: list[dict[str, Any]], in_transaction: bool) -> Reading[Pairs]:
        if self._write.operation == "DELETE":
            return [(row, None) for row in self._before]
        after = yield from self._rows.each([self._successor(row) for row in self._before])
        return _changed(self._before, after)

    def _successor(self, row: Row) -> str:
        key = self._table.key
        if key and set(key).isdisjoint(self._write.columns or ()):
            return _equal(key, [literal(value) for value in row.key])
        partition = literal(row.partition)
        return f"tableoid = {partition}::regclass AND ctid = (SELECT currtid2({partition}, {literal(row.place)}))"


class _Insert(Watch):
    """Its rows are found by the keys that it gives, else by those that it returns, else by being the newest."""

    def prepare(self, volatile: list[str]) -> Reading[None]:
        write, key = self._write, self._table.key
        unique = self._table.constraints.get(write.conflict, []) if isinstance(write.conflict, str) else write.conflict
        self._conditions = self._given((unique or []) if write.upserts else key, volatile)
        self._before: Sequence[Row | None] = [None] * len(self._conditions)
        self._returns_key = bool(key) and ("*" in write.returning or set(key) <= set(write.returning))
        self._horizon = 0
        if self._conditions and write.conflict is not None:
            self._before = yield from self._rows.each(self._conditions)
        elif write.upserts:
            raise NoImages("the statement does not spell out the values that may conflict")
        elif not (self._conditions or self._returns_key or self._is_one_numbered_row()):
            self._horizon = int((yield Read("SELECT txid_snapshot_xmax(txid_current_snapshot())::text")))

    def _pairs(self, count: int | None, returned: list[dict[str, Any]], in_transaction: bool) -> Reading[Pairs]:
        key = self._table.key
        if self._conditions:
            return _changed(self._before, (yield from self._rows.each(self._conditions)))
        if key and returned and set(key) <= set(returned[0]):
            conditions = [_equal(key, [literal(str(row[column])) for column in key]) for row in returned]
            return [(None, row) for row in (yield from self._rows.each(conditions)) if row]
        if count is None:
            raise NoImages("the driver does not tell how many rows were inserted")
        return [(None, row) for row in (yield from self._newest(count, in_transaction))]

    def _newest(self, count: int, in_transaction: bool) -> Reading[list[Row]]:
        table = self._write.table
        near = f"pg_relation_size({literal(table)}) <= {_MAX_SCANNED_BYTES}"
        if self._is_numbered():
            column, last = quote_name(self._table.key[0]), f"(SELECT currval({literal(str(self._table.sequence))}))"
            if self._is_one_numbered_row():
                return (yield from self._rows.where(f"{column} = {last}"))
            near = f"{column} BETWEEN {last} - {min(_NEAR, count * 10)} AND {last}"
        else:
            near = f"(SELECT {near})"
        if in_transaction:  # of the writers in progress, only this transaction's rows are visible
            ours = f"CASE WHEN {_WRITER} >= txid_current() THEN txid_status({_WRITER}) = 'in progress' END"
        elif self._horizon:
            new = f"{_WRITER} >= {self._horizon}"
            ours = f"{new} AND (SELECT count(*) FROM {table} WHERE {near} AND {new}) = {count}"
        else:
            return []
        found = yield from self._rows.where(f"{near} AND {ours}", "ORDER BY cmin::text::bigint DESC, ctid DESC", count)
        return found[::-1]

    def _values(self, column: str) -> list[Expression]:
        """What each row of VALUES gives a column. Empty if the rows come from a query."""
        columns = list(self._table.types) if self._write.columns is None else self._write.columns
        if column not in columns:
            return [_DEFAULT]
        place = columns.index(column)
        return [row[place] if row[place:] else _DEFAULT for row in self._write.rows or ()]

    def _given(self, columns: list[str], volatile: list[str]) -> list[str]:
        """A condition for each row, if the statement spells out these columns in all of them."""
        given = [self._values(column) or [_DEFAULT] for column in columns]
        for value in (value for values in given for value in values):
            if value.sql.upper() == "DEFAULT" or value.has_query or not value.calls.isdisjoint(volatile):
                return []
        conditions = [_equal(columns, [value.sql for value in row]) for row in zip(*given)][:MAX_IMAGES]
        return [shift(condition, by) for by in self._shifts or () for condition in conditions][:MAX_IMAGES]

    def _is_numbered(self) -> bool:
        values = self._values(self._table.key[0]) if self._table.sequence else []
        return {value.sql.upper() for value in values} == {"DEFAULT"}

    def _is_one_numbered_row(self) -> bool:
        return self._is_numbered() and len(self._write.rows or ()) == 1 == len(self._shifts or ())


def _equal(columns: list[str], values: list[str]) -> str:
    return " AND ".join(f"{quote_name(column)} = ({value})" for column, value in zip(columns, values))


def _changed(before: Sequence[Row | None], after: Sequence[Row | None]) -> Pairs:
    """The rows that have a new version, each once."""
    return list(
        {new[:3]: (old, new) for old, new in zip(before, after) if new and (not old or old[:3] != new[:3])}.values()
    )
