"""Recognises a write that had no effect, but whose work the same run did in another way."""

from bisect import bisect_right
from collections import defaultdict

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery
from crumbs_core.model.naming import is_write, statement_shape
from crumbs_mcp._debugging.rows.lookups import query_lookups
from crumbs_mcp._debugging.rows.statements import conditions
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import normalize, scalars
from crumbs_mcp._runs.writes import changed_rows, rolled_back_ids

_Scope = tuple[Event | None, str, str]
"""An operation, a database and a table."""

_MAX_NEARBY_WRITES = 20


def was_redone(case: Case, write: DbQuery) -> bool:
    """Whether a later write of the same statement, for the same rows, took effect."""
    _, later = _nearby_writes(case, write)
    return any(statement_shape(other) == statement_shape(write) and _rows(other) == _rows(write) for other in later)


def was_compensated(case: Case, write: DbQuery) -> bool:
    """Whether a write that matched no row ended a batch loop, or led to an insert or a retry for that row."""
    earlier, later = _nearby_writes(case, write)
    if any(other.statement == write.statement and other.params == write.params for other in earlier):
        return True
    wanted = {normalize(value) for values in conditions(write).values() for value in values}
    for insert in (other for other in later if other.operation == "INSERT"):
        inserted = [insert.params, *(row.after for row in changed_rows(case.bundle, insert))]
        if wanted <= {normalize(value) for _, value in scalars(inserted)}:
            return True
    return was_redone(case, write)


def _rows(write: DbQuery) -> object:
    """Return a value that is equal for writes to the same rows."""
    if write.operation == "INSERT":
        return write.statement, write.params
    return [lookup.where for lookup in query_lookups(write)]


def _nearby_writes(case: Case, write: DbQuery) -> tuple[list[DbQuery], list[DbQuery]]:
    """Return the run's writes to the same table that took effect just before a write, and those just after it."""
    others = case.derived(_effective_writes).get(_scope(case, write), [])
    middle = bisect_right(others, write.ts, key=lambda other: other.ts)
    return others[max(0, middle - _MAX_NEARBY_WRITES) : middle], others[middle : middle + _MAX_NEARBY_WRITES]


def _effective_writes(case: Case) -> dict[_Scope, list[DbQuery]]:
    rolled_back = rolled_back_ids(case.bundle)
    writes = defaultdict(list)
    for query in sorted(case.bundle.of(DbQuery), key=lambda query: query.ts):
        if is_write(query) and not query.failed and query.id not in rolled_back and query.row_count != 0:
            writes[_scope(case, query)].append(query)
    return writes


def _scope(case: Case, write: DbQuery) -> _Scope:
    operation = Run.around(case.bundle, write).operation
    return None if operation is write else operation, write.database, write.table
