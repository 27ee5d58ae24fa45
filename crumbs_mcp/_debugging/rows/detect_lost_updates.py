"""Two requests that each read a row and then wrote it, so that the second write wiped out the first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crumbs_core.model.keys import row_key
from crumbs_core.model.kinds import DbQuery, DbRow
from crumbs_core.model.naming import is_write
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._debugging.baseline.features import table_and_column
from crumbs_mcp._debugging.rows.changes import RowChange, changes_under
from crumbs_mcp._debugging.rows.lookups import query_lookups
from crumbs_mcp._debugging.rows.places import own_place, places
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._debugging.rows.writers import OtherRun, other_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, as_number, first_key, is_volatile, normalize, parse_if_json

_MAX_ROWS = 20
_MAX_CONCURRENT_CHANGES = 50
_OVERLAP_SECONDS = 60


@dataclass(frozen=True)
class LostUpdate:
    column: str
    original_value: object
    lost_value: object
    final_value: object
    stale_read: DbQuery | None
    """If this run overwrote the other's write, its read of the original value. None if its own write was lost."""
    own_change: RowChange
    other_change: RowChange
    other_run: OtherRun


def detect(case: Case) -> Iterator[Finding]:
    for run in case.runs:
        changes = [RowChange(run.bundle, row) for row in run.of(DbRow)[:_MAX_ROWS]]
        updates = [change for change in changes if change.key and change.before and change.after and change.took_effect]
        case.source.prefetch(query for update in updates for query in _key_queries(case, run, update))
        findings = (finding for update in updates for finding in _lost_updates(case, run, update))
        if first := next(findings, None):
            yield first


def _key_queries(case: Case, run: Run, own: RowChange) -> list[KeyQuery]:
    """Return the queries of the index for the changes to a row from this run's start until well after its update."""
    column, value = next(iter(own.key.items()))
    keys = (row_key(place, own.table, column, value) for place in places(case, own.query, own.table))
    until = own.event.ts + _OVERLAP_SECONDS
    return [KeyQuery(key, after=run.operation.ts, before=until, limit=_MAX_CONCURRENT_CHANGES) for key in keys]


def _lost_updates(case: Case, run: Run, own: RowChange) -> Iterator[Finding]:
    for other in reversed(changes_under(case, run, own.query, _key_queries(case, run, own))):
        if not (other.row_id == own.row_id and other.took_effect and other.before):
            continue
        first, second = sorted((own, other), key=lambda change: change.event.ts)
        column = _overwritten_column(first, second)
        read = _stale_read(first, second, column) if column else None
        if not read:
            continue
        original, lost, final = (parse_if_json(row.get(column)) for row in (first.before, first.after, second.after))
        own_read = read if second is own else None
        facts = LostUpdate(column, original, lost, final, own_read, own, other, other_run(run, other.run, other.event))
        events = [own.query, own.event, own_read] if own_read else [own.query, own.event]
        yield Finding(Rule.LOST_UPDATE, facts, list(events), reports=[other])


def _overwritten_column(first: RowChange, second: RowChange) -> str:
    """Return a column that the first write changed and the second set without regard to what was there, if any."""
    statement = parsed(second.query)
    safe_columns = statement.adjusted | statement.guarded | statement.computed
    for path, (_, new) in first.values.items():
        column = first_key(path)
        assigned = column.lower() in statement.assigned if statement.assigned else second.query.operation != "UPDATE"
        overwritten = path in second.values or "." not in path
        # Two counts that end at one number have lost a step, but two writes of one text have lost nothing.
        same_text = second.after.get(column) == first.after.get(column) and as_number(new) is None and path == column
        matters = new is not ABSENT and not is_volatile(path, None) and not same_text
        if assigned and overwritten and matters and column.lower() not in safe_columns:
            return column
    return ""


def _stale_read(first: RowChange, second: RowChange, column: str) -> DbQuery | None:
    """Return the second writer's last read of the column, if that gave what was there before the first write."""
    table = second.table
    reads = [
        query
        for query in second.run.queries
        if not is_write(query) and query.ts < second.query.ts and query.row_count != 0
        if own_place(query, table) == own_place(second.query, table) and _may_read_column(query, table, column)
        if any(one.table == table and one.where and one.matches(first.before) for one in query_lookups(query))
    ]
    if not reads or reads[-1].ts >= first.committed_at:
        return None
    # A read that began earlier may have waited for the first writer's lock, and then have seen its value.
    read = reads[-1]
    if values := _values_read(read, table, column):
        return read if _comparable(first.before.get(column)) in map(_comparable, values) else None
    return read if read.end < first.committed_at else None


def _may_read_column(query: DbQuery, table: str, column: str) -> bool:
    if query.rows:
        return bool(_values_read(query, table, column))
    mentioned = parsed(query).mentioned
    return mentioned is None or column.lower() in mentioned


def _values_read(query: DbQuery, table: str, column: str) -> list[Any]:
    return [
        value
        for row in query.rows
        for label, value in row.items()
        if [part.lower() for part in table_and_column(query, label)] == [table, column.lower()]
    ]


def _comparable(value: Any) -> object:
    value = parse_if_json(value)
    return value if isinstance(value, dict | list) else normalize(value)
