"""Reads whole rows, in the form that the same values have when the application reads them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from crumbs_recorder._app.queries import MAX_IMAGES
from crumbs_recorder._app.snapshot import VALUES, cut_text, snapshot
from crumbs_recorder._app.sql import quote_name
from crumbs_recorder._integrations._postgres.catalog import Table
from crumbs_recorder._integrations._postgres.reads import NoImages, Read, Reading
from crumbs_recorder._integrations._postgres.writes import Write

_FRACTION = re.compile(r"(?<=\.)\d+")
_ROW = f"""json_build_array(tableoid::regclass::text, ctid::text, xmin::text, ARRAY[{{key}}]::text[], (
  SELECT json_object_agg(key, CASE WHEN length(value::text) <= {VALUES.text} THEN value
    ELSE to_json(left(value #>> ARRAY[]::text[], {VALUES.text + 1})) END) FROM json_each(row_to_json({{alias}}.*))),
  CASE WHEN xmax::text = '0' THEN false ELSE EXISTS (
    SELECT FROM pg_locks _locks WHERE _locks.transactionid = {{alias}}.xmax AND _locks.pid <> pg_backend_pid()) END)"""


class Row(NamedTuple):
    """`partition`, `place` and `writer` together tell one version of a row from another."""

    partition: str
    place: str
    writer: str
    key: list[str]
    values: dict[str, Any]
    contested: bool
    """Another transaction is changing it or has locked it."""


class Rows:
    """The rows of the table that a statement writes to. Conditions are SQL, with marks that index `parameters`."""

    def __init__(self, write: Write, table: Table, parameters: Sequence[Any]) -> None:
        key = ", ".join(f"{quote_name(column)}::text" for column in table.key)
        self._select = f"SELECT {_ROW.format(key=key, alias=write.alias)} FROM {write.source}"
        self._types = table.types
        self._parameters = parameters

    def where(self, condition: str, order: str = "", limit: int = MAX_IMAGES) -> Reading[list[Row]]:
        """The first rows that meet a condition."""
        found = yield from self._read(f"ARRAY({self._select} WHERE {condition} {order} LIMIT {min(limit, MAX_IMAGES)})")
        return [row for row in found if row]

    def each(self, conditions: Sequence[str]) -> Reading[list[Row | None]]:
        """The one row, if any, that meets each condition."""
        queries = ", ".join(f"({self._select} WHERE {condition})" for condition in conditions)
        return (yield from self._read(f"ARRAY[{queries}]")) if conditions else []

    def _read(self, array: str) -> Reading[list[Row | None]]:
        # In such a transaction even a read that is rolled back leaves predicate locks, which can fail a commit.
        allowed = "current_setting('transaction_isolation') <> 'serializable'"
        text = yield Read(f"SELECT CASE WHEN {allowed} THEN to_json({array})::text END", self._parameters)
        if text is None:
            raise NoImages("the transaction is serializable")
        return [
            row
            and Row(*row)._replace(values={name: _value(v, self._types.get(name, "")) for name, v in row[4].items()})
            for row in json.loads(text, parse_float=Decimal)
        ]


def _value(value: Any, kind: str) -> Any:
    if value is None:
        return None
    if kind == "numeric":
        return str(value)
    if kind == "bytea":
        return f"<{len(value) // 2 - 1}{' or more' * (len(value) > VALUES.text)} bytes>"
    if kind.startswith("time") and isinstance(value, str):
        return _FRACTION.sub(lambda digits: digits[0].ljust(6, "0"), value)
    if isinstance(value, str) and len(value) > VALUES.text:
        return cut_text(value, f"over {VALUES.text} characters")
    return snapshot(json.loads(json.dumps(value, default=float)) if isinstance(value, (Decimal, list, dict)) else value)
