"""A value that a run's own write emptied, and that its failing code then used."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from crumbs_core.model.kinds import DbQuery, DbRow, ExceptionEvent
from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import last_key
from crumbs_mcp._runs.writes import emptied_paths, rollbacks

_MAX_ROWS = 200


@dataclass(frozen=True)
class EmptiedValue:
    write: DbQuery
    row: DbRow
    path: str
    rolled_back: bool


def detect(case: Case) -> Iterator[Finding]:
    """A request and the one that it called see the same write, so only the first is reported."""
    yield from islice((finding for run in case.runs if run.failed for finding in _emptied_values(case, run)), 1)


def _emptied_values(case: Case, run: Run) -> Iterator[Finding]:
    crash = next(iter(run.of(ExceptionEvent)), None)
    for row in run.of(DbRow)[:_MAX_ROWS] if crash else []:
        write = case.bundle.by_id.get(row.parent or "")
        if not (crash and isinstance(write, DbQuery) and write.ts <= crash.ts and row.before and row.after):
            continue
        for path in emptied_paths(row):
            if run.crash_mentions(last_key(path)) and _was_read_again(run, write, crash):
                undone = [rollback for rollback, writes in rollbacks(case.bundle) if write in writes]
                compared = [one for one in differences(case, run) if last_key(one.anomaly.path) == last_key(path)]
                facts = EmptiedValue(write, row, path, bool(undone))
                yield Finding(Rule.EMPTIED_VALUE, facts, [write, row], explains=[write, *undone], reports=compared)


def _was_read_again(run: Run, write: DbQuery, crash: ExceptionEvent) -> bool:
    """Otherwise the code had the empty value before it wrote it, and the write is no cause."""
    later = (query for query in run.queries if write.ts <= query.ts <= crash.ts)
    return any(query.rows and query.table == write.table for query in later)
