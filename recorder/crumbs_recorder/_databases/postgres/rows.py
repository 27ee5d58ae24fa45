"""Reads whole rows, in the form that the same values have when the application reads them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from crumbs_recorder._databases.parameters import Read
from crumbs_recorder._databases.postgres.catalog import PgTable
from crumbs_recorder._databases.postgres.reads import Reading, literal
from crumbs_recorder._databases.postgres.snapshots import Snapshot
from crumbs_recorder._databases.postgres.writes import PgWrite
from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import VALUES, cut_text, snapshot
from crumbs_recorder._shared.sql import quote_name

_FRACTION = re.compile(r"(?<=\.)\d+")
_ROW = f"""json_build_array(tableoid::regclass::text, ctid::text, xmin::text, ARRAY[{{key}}]::text[], (
  SELECT json_object_agg(key, CASE WHEN length(value::text) <= {VALUES.text} THEN value
    ELSE to_json(left(value #>> ARRAY[]::text[], {VALUES.text + 1})) END)::text
  FROM json_each(row_to_json({{alias}}.*))),
  xmax::text <> '0',
  CASE WHEN xmax::text = '0' THEN false ELSE EXISTS (
    SELECT FROM pg_locks _locks WHERE _locks.transactionid = {{alias}}.xmax AND _locks.pid <> pg_backend_pid()) END)"""


class PgRow(NamedTuple):
    """One version of a row."""

    partition: str
    place: str
    writer: str
    key: list[str]
    text: str
    """Its columns as JSON."""
    was_locked: bool
    contested: bool
    """Another transaction is changing it or has locked it."""

    @property
    def version(self) -> tuple[str, str, str]:
        """This differs between any two versions of any rows."""
        return self.partition, self.place, self.writer


class RowReader:
    """The rows of the table that a statement writes to. Conditions are SQL, with marks that index `parameters`."""

    def __init__(self, write: PgWrite, table: PgTable, parameters: Sequence[Any]) -> None:
        key = ", ".join(f"{quote_name(column)}::text" for column in table.key)
        self.parameters = parameters
        self.snapshots: list[Snapshot] = []
        """The snapshot of each read so far."""
        self._select = f"SELECT {_ROW.format(key=key, alias=write.alias)} FROM {write.source}"
        self._write, self._table = write, table

    def where(self, condition: str) -> Reading[list[PgRow]]:
        """Read the first rows that meet a condition."""
        found = yield from self.evaluate(f"ARRAY({self._select} WHERE {condition} LIMIT {MAX_IMAGES})")
        return [PgRow(*row) for row in found]

    def exactly(self, count: int, condition: str) -> Reading[list[PgRow]]:
        """Read the rows that meet a condition in the order of their writing, or none unless there are so many."""
        counted = f"(SELECT count(*) FROM {self._write.source} WHERE {condition}) = {count}"
        order = "ORDER BY xmin::text::bigint DESC, cmin::text::bigint DESC, ctid DESC"
        found = yield from self.evaluate(
            f"ARRAY({self._select} WHERE {condition} AND {counted} {order} LIMIT {MAX_IMAGES})"
        )
        return [PgRow(*row) for row in reversed(found)]

    def each(self, conditions: Sequence[str]) -> Reading[list[PgRow | None]]:
        """Read the one row, if any, that meets each condition."""
        queries = ", ".join(f"({self._select} WHERE {condition})" for condition in conditions)
        found = yield from self.evaluate(f"ARRAY[{queries}]::json[]")
        return [PgRow(*row) if row else None for row in found]

    def all_meet(self, pairs: Sequence[tuple[PgRow, PgRow]], condition: str) -> Reading[bool]:
        """Test pairs of versions. In the condition the first has the statement's alias, and the second is `_after`."""
        record = f"json_populate_record(NULL::{quote_name(self._table.schema)}.{quote_name(self._table.name)}, _pair"
        listed = literal("[{}]".format(", ".join(f"[{before.text}, {after.text}]" for before, after in pairs)))
        met = f"EXISTS (SELECT FROM {record} -> 0) {self._write.alias} WHERE {condition})"
        failures = f"SELECT FROM json_array_elements({listed}) _pairs(_pair), {record} -> 1) _after WHERE NOT {met}"
        return bool((yield from self.evaluate(f"NOT EXISTS ({failures})")))

    def evaluate(self, expression: str) -> Reading[Any]:
        """Read the value of an expression."""
        # In such a transaction even a read that is rolled back leaves predicate locks, which can fail a commit.
        allowed = "current_setting('transaction_isolation') <> 'serializable'"
        answer = f"json_build_array(txid_current_snapshot()::text, {expression})::text"
        text = yield Read(f"SELECT CASE WHEN {allowed} THEN {answer} END", self.parameters)
        if text is None:
            raise NoImages("the transaction is serializable")
        taken, value = real.json_loads(text)
        self.snapshots.append(Snapshot(taken))
        return value

    def values(self, row: PgRow | None) -> dict[str, Any] | None:
        """Return a row's image."""
        if row is None:
            return None
        types = {name: column.type for name, column in self._table.columns.items()}
        cells = real.json_loads(row.text, parse_float=Decimal)
        return {name: _value(value, types.get(name, "")) for name, value in cells.items()}


def _value(value: Any, kind: str) -> Any:
    if value is None:
        return None
    if kind == "numeric":
        return str(value)
    if kind == "bytea":
        size = len(value) // 2 - 1
        return f"<{size} or more bytes>" if len(value) > VALUES.text else f"<{size} bytes>"
    if kind.startswith("time") and isinstance(value, str):
        return _FRACTION.sub(lambda digits: digits[0].ljust(6, "0"), value)
    if isinstance(value, str) and len(value) > VALUES.text:
        return cut_text(value, f"over {VALUES.text} characters")
    return snapshot(
        real.json_loads(real.json_dumps(value, default=float)) if isinstance(value, (Decimal, list, dict)) else value
    )
