"""A bundle's row, and how rows are found by id, locked and written in bulk."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import orjson
from psycopg import Connection

BY_ID = """(
    SELECT found.* FROM unnest(%(ids)b::text[]) wanted,
    LATERAL (SELECT * FROM crumbs.bundles WHERE id = wanted AND project + 0 = %(project)s {}) found
)"""
"""One probe for each id, in their order. `+ 0` keeps the planner from reading all of a project that it thinks small."""
NAMED = BY_ID.format("OFFSET 0")
REMOVED = """
SELECT bundle FROM unnest(%b::text[]) wanted,
LATERAL (SELECT * FROM crumbs.removed WHERE project = %s AND bundle = wanted OFFSET 0) found WHERE op = ANY(%s)
"""
"""Of some ids, those that a project has removed by one of some operations."""


class BundleRow(NamedTuple):
    """The columns of `crumbs.bundles`."""

    number: int
    project: int
    id: str
    events: int = 0
    head: str = ""
    last_time: str = ""
    line_bytes: int = 0
    size: int = 0
    started: int = 0
    ended: int = 0
    status: str = ""
    failed_at: float | None = None
    person: int | None = None
    is_rerun: bool = False
    is_damaged: bool = False
    signature: bytes | None = None
    code_path: bytes | None = None
    labels: Sequence[bytes] = ()
    overview: bytes = b"{}"
    entries: bytes | None = b""

    @property
    def counted_under(self) -> list[bytes | None]:
        return [*self.labels, self.signature, self.code_path]


BUNDLE_COLUMNS = (
    "number int8, project int4, id text, events int8, head text, last_time text, line_bytes int8, size int8,"
    " started int8, ended int8, status text, failed_at float8, person int8, is_rerun bool, is_damaged bool,"
    " signature bytea, code_path bytea, labels bytea[], overview bytea, entries bytea"
)


def lock_bundles(connection: Connection[Any], project: int, ids: Collection[str]) -> dict[str, BundleRow]:
    """Lock and return the rows that exist. Whoever changes bundles does this first, and so in the same order."""
    query = f"SELECT {', '.join(BundleRow._fields)} FROM {BY_ID.format('FOR UPDATE')} b"
    rows = connection.execute(query, {"ids": sorted(ids), "project": project}, binary=True)
    return {row.id: row for row in map(BundleRow._make, rows)}


def copy_rows(connection: Connection[Any], table: str, columns: str, rows: Iterable[Sequence[Any]]) -> None:
    """Insert rows in one statement. `columns` gives each one's name, and the type as which it is sent."""
    if rows := list(rows):
        names, types = zip(*(column.split() for column in columns.split(",")), strict=True)
        with connection.cursor().copy(f"COPY crumbs.{table}({', '.join(names)}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)


def update_bundles(connection: Connection[Any], rows: Sequence[BundleRow]) -> None:
    """Replace locked rows in one statement."""
    if rows:
        changing = BundleRow._fields[3:]
        connection.execute(
            f"UPDATE crumbs.bundles b SET {', '.join(f'{name} = new.{name}' for name in changing)}"
            " FROM json_populate_recordset(NULL::crumbs.bundles, %s::json) new"
            " WHERE b.number = new.number AND b.number = ANY(%b::bigint[])",
            (orjson.dumps([row._asdict() for row in rows], default=_hex).decode(), [row.number for row in rows]),
        )


def columns_of(rows: Iterable[Sequence[Any]]) -> list[list[Any]]:
    """Return rows as the arrays that `unnest` takes."""
    return [list(column) for column in zip(*rows, strict=True)]


def _hex(content: bytes) -> str:
    return f"\\x{content.hex()}"
