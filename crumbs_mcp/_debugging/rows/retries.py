"""Writes that came to nothing, but whose work the same run did in another way."""

from bisect import bisect_right
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_write, statement_shape
from crumbs_mcp._debugging.rows.lookups import of_query
from crumbs_mcp._debugging.rows.statements import conditions
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import loosely, scalars
from crumbs_mcp._runs.writes import undone

_NEARBY = 20


def was_redone(case: Case, write: Event) -> bool:
    """Tell whether a later write of the same statement, for the same row, took effect."""
    _, later = _neighbours(case, write)
    return any(statement_shape(other) == statement_shape(write) and _rows(other) == _rows(write) for other in later)


def was_made_up_for(case: Case, write: Event) -> bool:
    """Tell whether a write that matched no row ended a batch loop, or led to an insert or a retry for that row."""
    earlier, later = _neighbours(case, write)
    if any(all(other.data.get(part) == write.data.get(part) for part in ("statement", "params")) for other in earlier):
        return True
    wanted = {loosely(held) for _, values in conditions(write) for held in values}
    for insert in (other for other in later if other.text("operation") == "INSERT"):
        inserted = [insert.data.get("params"), *(row.data.get("after") for row in case.bundle.children(insert))]
        if wanted <= {loosely(held) for _, held in scalars(inserted)}:
            return True
    return was_redone(case, write)


def _rows(write: Event) -> Any:
    if write.text("operation") == "INSERT":
        return write.text("statement"), write.data.get("params")
    return [lookup.where for lookup in of_query(write)]


def _neighbours(case: Case, write: Event) -> tuple[list[Event], list[Event]]:
    """Return the run's writes to the same table that took effect just before a write, and those just after it."""
    others = case.derived(_effective_writes).get(_target(case, write), [])
    middle = bisect_right(others, write.ts, key=lambda other: other.ts)
    return others[max(0, middle - _NEARBY) : middle], others[middle : middle + _NEARBY]


def _effective_writes(case: Case) -> dict[tuple[Event | None, str, str], list[Event]]:
    gone = undone(case.bundle)
    writes = [
        query
        for query in sorted(case.bundle.of_kind("db.query"), key=lambda query: query.ts)
        if is_write(query) and not query.failed and query.id not in gone and query.number("row_count") != 0
    ]
    return {_target(case, group[0]): group for group in groups(writes, lambda write: _target(case, write))}


def _target(case: Case, write: Event) -> tuple[Event | None, str, str]:
    operation = Run.around(case.bundle, write).operation
    return None if operation is write else operation, write.text("database"), write.text("table")
