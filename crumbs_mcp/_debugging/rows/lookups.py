"""The rows that a run read, wrote or looked for in vain."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crumbs_core.model.event import Event
from crumbs_mcp._debugging.baseline.profile import table_and_column
from crumbs_mcp._debugging.rows.statements import Column, conditions, parsed
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import is_identifier, loosely

_MAX_QUERIES = 40
_MAX_VALUES = 20
_NAMING = re.compile(r"key|code|sku|slug|name|email|number|handle")


@dataclass(frozen=True, eq=False)
class Lookup:
    """The rows of a table that have, in each column of `where`, one of its values. Without any, all rows."""

    table: str
    where: dict[str, list[Any]]
    query: Event
    row: dict[str, Any] | None = None
    """What was read of it, where it stands for one row of the result."""

    @property
    def in_vain(self) -> bool:
        return self.query.number("row_count") == 0

    def matches(self, image: dict[str, Any]) -> bool:
        row = {column.lower(): held for column, held in image.items()}
        tested = [(row[column], values) for column, values in self.where.items() if column in row]
        return (
            bool(row) and bool(tested) == bool(self.where) and all(loosely(v) in map(loosely, vs) for v, vs in tested)
        )


def lookups(run: Run) -> Iterator[Lookup]:
    """Yield a run's lookups. Those after its crash, such as an error page's, did not lead to it and are left out."""
    crashes = [event.ts for event in run.of_kind("exception") if run.failed and event.data.get("handled") is False]
    for query in run.queries[:_MAX_QUERIES]:
        if crashes and query.ts > max(crashes):
            continue
        yield from of_query(query)
        for row in run.bundle.children(query)[:_MAX_VALUES]:
            if row.data.get("before") and (key := row.mapping("key")):
                yield Lookup(row.text("table").lower(), {c.lower(): [held] for c, held in key.items()}, query)


def of_query(query: Event) -> Iterator[Lookup]:
    """A lookup for each row that has its key, and one for each table by what the statement asks of it."""
    statement = parsed(query)
    known: dict[Column, list[Any]] = {}
    for column, values in conditions(query):
        known.setdefault(column, []).extend(values)
    for one, other in statement.joined * 2:
        if (one in known) != (other in known):
            known[one] = known[other] = known.get(one) or known[other]
    for row in query.mappings("rows"):
        yield from of_row(query, row)
    if query.text("operation").upper() == "INSERT" and not known:
        return
    for table in statement.tables or filter(None, [query.text("table").lower()]):
        where = {column: values[:_MAX_VALUES] for (owner, column), values in known.items() if owner == table}
        yield Lookup(table, _identifying(where, query.texts("primary_key")), query)


def of_row(query: Event, row: dict[str, Any]) -> Iterator[Lookup]:
    """The row by its key, and the rows that a join attached to it."""
    cells: dict[Column, Any] = {}
    for label, held in row.items():
        table, column = table_and_column(query, label)
        cells[table.lower(), column.lower()] = held
    table, key = query.text("table").lower(), [column.lower() for column in query.texts("primary_key")]
    if key and all((table, column) in cells for column in key):
        yield Lookup(table, {column: [cells[table, column]] for column in key}, query, row)
    yield from across_joins(query, cells, table)


def across_joins(query: Event, cells: dict[Column, Any], home: str) -> Iterator[Lookup]:
    """The rows of other tables that the statement joins to these values."""
    for pair in parsed(query).joined:
        for near, far in (pair, pair[::-1]):
            held = cells.get(far, cells.get(near))
            if far[0] != home and isinstance(held, int | str):
                yield Lookup(far[0], {far[1]: [held]}, query)


def is_naming(column: str) -> bool:
    """Tell whether a column's name says that rows are known by it."""
    return _NAMING.search(column) is not None


def _identifying(where: dict[str, list[Any]], key: list[str]) -> dict[str, list[Any]]:
    """The conditions that say which row is meant. Those on its state are dropped: a change of state is the point."""
    if key and all(column.lower() in where for column in key):
        return {column.lower(): where[column.lower()] for column in key}
    return {c: values for c, values in where.items() if is_identifier(c) or is_naming(c)} or where
