"""Reads whole rows of the table that a statement writes to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from crumbs_recorder._databases.mysql.catalog import MySqlTable, backquote
from crumbs_recorder._databases.mysql.readers import Reader
from crumbs_recorder._databases.parameters import any_of, marked
from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages
from crumbs_recorder._shared.snapshot import VALUES, cut_text, snapshot

SMALL_TABLE = 200
_LONG_TYPES = ("text", "blob", "json")
_ROLLBACKS = ("Handler_rollback", "Handler_savepoint_rollback")
_CHANGES = ("Handler_update", "Handler_delete", *_ROLLBACKS)

Row = tuple[Any, ...]
"""The values of a table's columns, in their order, and then a checksum of each column that may be long."""
Pair = tuple["Row | None", "Row | None"]


class RowReader:
    """Conditions are SQL, with marks that index `parameters`. The methods that read raise `NoImages`."""

    def __init__(self, reader: Reader, table: MySqlTable, alias: str, parameters: list[Any]) -> None:
        self.parameters = parameters
        self._reader, self._table, self._alias = reader, table, alias
        self._places = {name: place for place, name in enumerate(table.columns)}
        cells, checksums = [], []
        for column in table.columns.values():
            name, is_long = backquote(column.name), any(kind in column.type.partition("(")[0] for kind in _LONG_TYPES)
            cells.append(f"LEFT({name}, {VALUES.text + 1}) AS {name}" if is_long else name)
            checksums += [f"CRC32({name})"] if is_long else []
        self._select = f"SELECT {', '.join(cells + checksums)} FROM {table.sql} AS {alias}"

    def where(self, condition: str, limit: str | None = None) -> Sequence[Row]:
        """Read the first rows that meet a condition. `limit` is the statement's own ORDER BY and LIMIT."""
        select = f"{self._select} WHERE {condition}"
        return self._read(f"SELECT * FROM ({select} {limit}) AS _rows" if limit else select, MAX_IMAGES)

    def each(self, conditions: list[str]) -> Sequence[Row]:
        """Read the rows that meet any of some conditions, each of which has a few at most."""
        return self._read(f"{self._select} WHERE {any_of(conditions)}", 10 * MAX_IMAGES) if conditions else []

    def numbered_from(self, first: int, count: int) -> Sequence[Row]:
        """Read so many rows from the one to which the server gave a number."""
        counter = backquote(str(self._table.counter))
        return self._read(f"{self._select} WHERE {counter} >= {first:d} ORDER BY {counter}", count)

    def whole_table(self, grown_by: int = 0) -> Sequence[Row] | None:
        """Read all rows, or None if the table is not small."""
        rows = self._read(self._select, SMALL_TABLE + grown_by + 1)
        return rows if len(rows) <= SMALL_TABLE + grown_by else None

    def all_meet(self, tests: list[tuple[Row, str]]) -> bool:
        """Tell whether each of some rows, as it was read, meets its condition."""
        queries = []
        for row, condition in tests:
            cells = ", ".join(f"{self.mark(self.cell(row, name))} AS {backquote(name)}" for name in self._places)
            queries.append(f"EXISTS (SELECT 1 FROM (SELECT {cells}) AS {self._alias} WHERE {condition})")
        return not tests or bool(self._read(f"SELECT {' AND '.join(queries)}", 1)[0][0])

    def changes_on_server(self) -> tuple[int, int] | None:
        """Count all clients' updated or deleted rows plus their rollbacks, and their rollbacks alone."""
        try:
            counters = dict(self._reader.read("SHOW GLOBAL STATUS LIKE 'Handler%'"))
            return sum(int(counters[name]) for name in _CHANGES), sum(int(counters[name]) for name in _ROLLBACKS)
        except (KeyError, NoImages):
            return None

    def mark(self, value: Any) -> str:
        """Make a value a parameter of the reads, and return its mark."""
        self.parameters.append(value)
        return marked(len(self.parameters) - 1)

    def cell(self, row: Row, column: str) -> Any:
        """Return a row's value in a column."""
        return row[self._places[column.lower()]]

    def key(self, row: Row) -> Row:
        """Return the values of a row's key."""
        return tuple(self.cell(row, column) for column in self._table.key)

    def having_key(self, key: Sequence[Any]) -> str:
        """Return the condition that a row has this key."""
        return " AND ".join(f"{backquote(column)} = {self.mark(value)}" for column, value in zip(self._table.key, key))

    def image(self, row: Row | None) -> dict[str, Any] | None:
        """Return a row in the form that the same values have when the application reads them."""
        if row is None:
            return None
        return {column.name: _value(value) for column, value in zip(self._table.columns.values(), row)}

    def _read(self, select: str, limit: int) -> Sequence[Row]:
        return self._reader.read(f"{select} LIMIT {limit}", self.parameters)


def _value(value: Any) -> Any:
    if isinstance(value, str) and len(value) > VALUES.text:
        return cut_text(value, f"over {VALUES.text} characters")
    if isinstance(value, bytes) and len(value) > VALUES.text:
        return f"<{len(value)} or more bytes>"
    return snapshot(value)
