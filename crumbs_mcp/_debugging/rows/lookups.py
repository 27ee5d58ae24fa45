"""Describes the rows that a run read, wrote or looked for, so that their history can be looked up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crumbs_core.model.kinds import DbEvent, DbQuery, DbRow, ExceptionEvent
from crumbs_mcp._debugging.baseline.features import table_and_column
from crumbs_mcp._debugging.rows.statements import Column, conditions, parsed
from crumbs_mcp._runs.routine import Routine, routine_events
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import is_identifier, normalize
from crumbs_mcp._runs.writes import changed_rows

_MAX_QUERIES = 40
_MAX_VALUES = 20
_NATURAL_KEY = re.compile(r"key|code|sku|slug|name|email|number|handle")


@dataclass(frozen=True, eq=False)
class Lookup:
    """The rows of a table that have, in each column of `where`, one of its values. An empty `where` is all rows."""

    table: str
    where: dict[str, list[Any]]
    query: DbEvent
    row: dict[str, Any] | None = None
    """The row as it was read, if the lookup stands for one row of a result."""

    @classmethod
    def of_changed_row(cls, row: DbRow, query: DbEvent) -> "Lookup":
        return cls(row.table.lower(), {column.lower(): [value] for column, value in row.key.items()}, query)

    @property
    def found_nothing(self) -> bool:
        return DbQuery.row_count.of(self.query) == 0

    def matches(self, image: dict[str, Any]) -> bool:
        """Whether a row's image meets the conditions on the columns that it has. It must have at least one of them."""
        row = {column.lower(): value for column, value in image.items()}
        tested = [column for column in self.where if column in row]
        if not row or (self.where and not tested):
            return False
        return all(normalize(row[column]) in map(normalize, self.where[column]) for column in tested)


def run_lookups(run: Run) -> Iterator[Lookup]:
    """Yield a run's lookups. Those after its crash, such as an error page's, did not lead to it and are left out."""
    crashes = [exception.ts for exception in run.of(ExceptionEvent) if run.failed and exception.handled is False]
    routine = routine_events(run)
    for query in [query for query in run.queries if routine.get(query, Routine.LOGIN) is Routine.LOGIN][:_MAX_QUERIES]:
        if crashes and query.ts > max(crashes):
            continue
        yield from query_lookups(query)
        for row in changed_rows(run.bundle, query)[:_MAX_VALUES]:
            if row.before and row.key:
                yield Lookup.of_changed_row(row, query)


def query_lookups(query: DbQuery) -> Iterator[Lookup]:
    """Yield a lookup for each result row that has its key, and one for each table by the statement's conditions."""
    statement, known = parsed(query), conditions(query)
    for one, other in statement.joins * 2:  # the second round carries a value across a second join
        if (one in known) != (other in known):
            known[one] = known[other] = known.get(one) or known[other]
    for row in query.rows:
        yield from row_lookups(query, row)
    if query.operation.upper() == "INSERT" and not known:
        return
    for table in statement.tables or filter(None, [query.table.lower()]):
        where = {column: values[:_MAX_VALUES] for (owner, column), values in known.items() if owner == table}
        yield Lookup(table, _identifying(where, query.primary_key), query)


def row_lookups(query: DbQuery, row: dict[str, Any]) -> Iterator[Lookup]:
    """Yield a lookup for a result row by its key, and one for each row that a join attached to it."""
    cells: dict[Column, Any] = {}
    for label, value in row.items():
        table, column = table_and_column(query, label)
        cells[table.lower(), column.lower()] = value
    table, key = query.table.lower(), [column.lower() for column in query.primary_key]
    if key and all((table, column) in cells for column in key):
        yield Lookup(table, {column: [cells[table, column]] for column in key}, query, row)
    yield from join_lookups(query, cells, table)


def join_lookups(query: DbEvent, cells: dict[Column, Any], own_table: str) -> Iterator[Lookup]:
    """Yield lookups for the rows of other tables that the statement joins to these cells."""
    for one, other in parsed(query).joins:
        for near, far in ((one, other), (other, one)):
            table, column = far
            value = cells.get(far, cells.get(near))
            if table != own_table and isinstance(value, int | str):
                yield Lookup(table, {column: [value]}, query)


def names_one_row(write: DbQuery) -> bool:
    """Whether a write chooses its row by something that identifies one, and not only by its state or its parent."""
    table, key = write.table.lower(), [column.lower() for column in write.primary_key]
    return any(
        column in key or is_natural_key(column) or (is_identifier(column) and _is_own_id(table, column))
        for owner, column in conditions(write)
        if owner == table
    )


def _is_own_id(table: str, column: str) -> bool:
    """Whether a column is named like `id`, or like `order_id` in `orders`."""
    owner = column.rpartition("_")[0]
    return not owner or table.rpartition("_")[2].startswith(owner[:-1])


def is_natural_key(column: str) -> bool:
    """Whether a column's name says that rows are known by it."""
    return _NATURAL_KEY.search(column) is not None


def _identifying(where: dict[str, list[Any]], key: list[str]) -> dict[str, list[Any]]:
    """Keep the conditions that say which row is meant. Those on its state would hide a change of that state."""
    if key and all(column.lower() in where for column in key):
        return {column.lower(): where[column.lower()] for column in key}
    kept = {column: values for column, values in where.items() if is_identifier(column) or is_natural_key(column)}
    return kept or where
