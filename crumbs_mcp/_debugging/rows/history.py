"""Finds the writes by other runs that are relevant to a run, and weighs them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crumbs_core.model.kinds import DbQuery, DbRow, Process
from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.baseline.differences import Difference
from crumbs_mcp._debugging.baseline.features import table_and_column
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.rows.changes import RowChange, RowId, changes_to, prefetch_changes
from crumbs_mcp._debugging.rows.lookups import Lookup, join_lookups, query_lookups, row_lookups, run_lookups
from crumbs_mcp._debugging.rows.places import own_place
from crumbs_mcp._debugging.rows.statements import conditions, parsed
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import first_key, normalize
from crumbs_mcp._runs.writes import changed_columns, changed_rows, emptied_paths

_MAX_LOOKUPS = 150

# The weight of a write is that of its kind, with the bonus and the penalties that apply.
_EMPTYING_UPDATE = 7
_DELETE_OR_LOST_WRITE = 6
_UPDATE = 5
_INSERT_NOT_FOUND = 5
_INSERT = 2
_UPDATE_OF_UNUSED_COLUMNS = 1
_IRRELEVANT = -9  # no bonus brings it above zero
_SINCE_LAST_PASS_BONUS = 2
_OVERWRITTEN_PENALTY = 2
_WHOLE_TABLE_PENALTY = 3


@dataclass(frozen=True, eq=False)
class RelevantWrite:
    """A write by another run to a row that this run used, and the lookup that found it."""

    change: RowChange
    lookup: Lookup
    weight: float
    is_latest: bool
    """No later change to the same columns of that row is known."""
    since_last_pass: bool
    """It came after this run's operation last passed."""


def relevant_writes(case: Case, run: Run) -> list[RelevantWrite]:
    """Return the writes to the rows that a run used, the heaviest first."""
    return case.derived(_relevant_writes, run)


def _relevant_writes(case: Case, run: Run) -> list[RelevantWrite]:
    return writes_for_lookups(case, run, list(run_lookups(run)))


def writes_for_lookups(case: Case, run: Run, lookups: list[Lookup]) -> list[RelevantWrite]:
    """Return the writes to the rows of some lookups, and to the rows that are joined to those, the heaviest first."""
    passes = (other.operation.ts for other in baseline_runs(case, run) if other.operation.ts < run.operation.ts)
    last_pass = max(passes, default=0)
    heaviest: dict[RowChange, RelevantWrite] = {}
    asked: set[tuple[str, str, str]] = set()
    while lookups := _take_new(lookups, asked):
        prefetch_changes(case, run, lookups)
        writes = [write for lookup in lookups for write in _weighed(lookup, changes_to(case, run, lookup), last_pass)]
        for write in writes:
            if write.change not in heaviest or write.weight > heaviest[write.change].weight:
                heaviest[write.change] = write
        lookups = [joined for write in writes for joined in _joined_lookups(write)]
    return sorted(heaviest.values(), key=lambda write: (-write.weight, -write.change.event.ts))


def meets_conditions(write: RelevantWrite, image: dict[str, Any]) -> bool:
    """Whether an image of the written row meets all that the query compares for equality, not only its key."""
    row = {column.lower(): value for column, value in image.items()}
    return all(
        normalize(row[column]) in map(normalize, values)
        for (table, column), values in conditions(write.lookup.query).items()
        if table == write.lookup.table and column in row
    )


def _take_new(lookups: list[Lookup], asked: set[tuple[str, str, str]]) -> list[Lookup]:
    """Return the lookups that are not in `asked`, as far as the limit allows, and add them to it."""
    new = []
    for lookup in lookups:
        key = own_place(lookup.query, lookup.table), lookup.table, str(lookup.where)
        if key not in asked and len(asked) < _MAX_LOOKUPS:
            asked.add(key)
            new.append(lookup)
    return new


def _weighed(lookup: Lookup, newest_first: list[RowChange], last_pass: float) -> Iterator[RelevantWrite]:
    overwritten: dict[RowId, set[str]] = defaultdict(set)
    for change in newest_first:
        is_latest = change.missed or not change.columns <= overwritten[change.row_id]
        since_last_pass = change.event.ts > last_pass
        if change.took_effect:
            overwritten[change.row_id] |= change.columns
        weight = _weight_of_kind(change, lookup)
        if since_last_pass:
            weight += _SINCE_LAST_PASS_BONUS
        if not is_latest:
            weight -= _OVERWRITTEN_PENALTY
        if not lookup.where:
            weight -= _WHOLE_TABLE_PENALTY
        yield RelevantWrite(change, lookup, weight, is_latest, since_last_pass)


def _weight_of_kind(change: RowChange, lookup: Lookup) -> float:
    if not change.took_effect or not change.after:
        return _DELETE_OR_LOST_WRITE
    if not change.before:
        operation = change.run.operation
        if isinstance(operation, Process) or not is_operation(operation):  # a script or a migration seeded the row
            return _IRRELEVANT
        return _INSERT_NOT_FOUND if lookup.found_nothing else _INSERT
    if not change.columns:
        return _IRRELEVANT
    used = parsed(lookup.query).mentioned
    if used is not None and used.isdisjoint(change.columns):
        return _UPDATE_OF_UNUSED_COLUMNS
    return _EMPTYING_UPDATE if isinstance(change.event, DbRow) and emptied_paths(change.event) else _UPDATE


def _joined_lookups(write: RelevantWrite) -> list[Lookup]:
    """Return lookups for the rows that the query joins to the written row."""
    lookup, change = write.lookup, write.change
    if not lookup.where:
        return []
    cells = {(lookup.table, column.lower()): value for column, value in (change.after or change.before).items()}
    # A join that leads back to a table whose rows the query has chosen would bring in their siblings.
    chosen = {table for table, _ in conditions(lookup.query)}
    joined = join_lookups(lookup.query, cells, lookup.table)
    return [other for other in joined if other.table not in chosen or lookup.table in chosen]


def change_behind(case: Case, run: Run, difference: Difference) -> RowChange | None:
    """For an odd value that was read from a row, return the change that put it there."""
    query, feature, path = difference.event, difference.feature, difference.anomaly.path
    row = difference.observation and difference.observation.row
    if not (isinstance(query, DbQuery) and feature and row) or case.focus:
        return None
    column = first_key(path)
    cell = next((value for label, value in row.items() if table_and_column(query, label)[1] == column), None)
    if _wrote_itself(run, query, feature.subject, column, cell):
        return None
    by_key = [lookup for lookup in row_lookups(query, row) if lookup.table == feature.subject.lower()]
    for lookup in by_key or query_lookups(query):
        for change in changes_to(case, run, lookup):
            in_time = change.took_effect and change.after and change.event.ts < query.end
            same_row = by_key or normalize(change.after.get(column)) == normalize(cell)
            if in_time and same_row and _sets_path(change, path):
                return change
    # A column may be known only by an alias, or the row by no key. Then only the value can identify the update.
    changes = (write.change for write in relevant_writes(case, run) if write.lookup.query is query)
    return next((change for change in changes if change.took_effect and _sets_value(change, cell)), None)


def _wrote_itself(run: Run, read: DbQuery, table: str, column: str, value: Any) -> bool:
    """Whether the run had put this value in the column before it read it. Then no other run's change explains it."""
    writes = (query for query in run.queries if query.ts <= read.ts and query.table.lower() == table.lower())
    changes = (changed_columns(row).get(column) for write in writes for row in changed_rows(run.bundle, write))
    return any(change and change[1] == value for change in changes)


def _sets_path(change: RowChange, path: str) -> bool:
    if not change.before:
        return first_key(path) in change.after
    stem = path.partition("[")[0]
    return any(changed.startswith(stem) or stem.startswith(changed) for changed in change.values)


def _sets_value(change: RowChange, value: Any) -> bool:
    return any(new == value for _, new in change.values.values())
