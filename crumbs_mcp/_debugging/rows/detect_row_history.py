"""An earlier request that deleted or spoiled a row which this run needed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from crumbs_core.model.kinds import DbEvent, DbQuery, DbRow, Test
from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._debugging.rows.history import RelevantWrite, meets_conditions, relevant_writes
from crumbs_mcp._debugging.rows.writers import ExplainedChange, explain_change, findings_in
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import as_number, last_key, normalize
from crumbs_mcp._runs.writes import changed_values, emptied_paths

_MAX_CONSIDERED = 6
_MAX_FINDINGS_PER_RUN = 2
_MIN_WEIGHT_OF_FAULTY_WRITE = 4

Problem = Literal["deleted", "used_by_crash", "write_went_wrong"]


@dataclass(frozen=True)
class RowChangedEarlier:
    problem: Problem
    query: DbEvent
    found_nothing: bool
    path: str | None
    """The changed column, or path in JSON, that the failing code uses."""
    written_by: ExplainedChange


def detect(case: Case) -> Iterator[Finding]:
    if case.focus:
        return
    for run in case.runs:
        writes = [write for write in relevant_writes(case, run) if write.is_latest and write.lookup.where]
        first_by_writer: dict[Run, tuple[RelevantWrite, Problem]] = {}
        for write in writes[:_MAX_CONSIDERED]:
            if problem := _problem(case, run, write):
                first_by_writer.setdefault(write.change.run, (write, problem))
        for write, problem in list(first_by_writer.values())[:_MAX_FINDINGS_PER_RUN]:
            query, written_by = write.lookup.query, explain_change(case, run, write.change)
            path = _path_used_by_crash(run, write)
            facts = RowChangedEarlier(problem, query, write.lookup.found_nothing, path, written_by)
            yield Finding(Rule.ROW_CHANGED_EARLIER, facts, [query], reports=[write.change])


def _problem(case: Case, run: Run, write: RelevantWrite) -> Problem | None:
    change, query = write.change, write.lookup.query
    if change.committed_at > query.end or change.event.ts > query.ts:
        return None
    if isinstance(run.operation, Test) and change.bundle is not run.bundle:
        return None
    if change.took_effect and not change.after:
        return "deleted" if _needed_deleted_row(case, run, write) else None
    if _path_used_by_crash(run, write) is not None:
        return "used_by_crash"
    return "write_went_wrong" if _write_went_wrong(case, run, write) else None


def _needed_deleted_row(case: Case, run: Run, write: RelevantWrite) -> bool:
    if not (write.lookup.found_nothing and meets_conditions(write, write.change.before)):
        return False
    if run.failed:
        return True
    # To ask for what somebody has deleted by name, and not get it, is how it should be.
    deleter = write.change.run
    wanted = {normalize(value) for values in write.lookup.where.values() for value in values}
    by_name = _names(deleter, map(normalize, write.change.key.values())) and _names(run, wanted)
    if by_name or run.path.startswith(deleter.path):
        return False
    return any(difference.event is write.lookup.query for difference in differences(case, run))


def _names(run: Run, values: Iterable[str]) -> bool:
    """Whether a run's input, or a segment of its path, is one of some normalized values."""
    return not (run.input_values | set(map(normalize, run.path.split("/")))).isdisjoint(values)


def _path_used_by_crash(run: Run, write: RelevantWrite) -> str | None:
    """Return a path that the crash mentions, and that the write emptied, or changed since the operation last passed."""
    change = write.change
    if not (run.failed and change.took_effect and isinstance(change.event, DbRow)):
        return None
    suspects = emptied_paths(change.event)
    if write.since_last_pass:
        suspects += change.values
    replaced = _replaced_paths(run, change.event)
    return next((path for path in suspects if path not in replaced and run.crash_mentions(last_key(path))), None)


def _replaced_paths(run: Run, row: DbRow) -> set[str]:
    """Return the paths in a row that the run itself overwrote. A number may be computed from the one before it."""
    own = [other for other in run.of(DbRow) if (other.table, other.key) == (row.table, row.key) and other is not row]
    changes = (change for other in own for change in changed_values(other).items())
    return {path for path, (old, new) in changes if old is not None and None in (as_number(old), as_number(new))}


def _write_went_wrong(case: Case, run: Run, write: RelevantWrite) -> bool:
    """Whether the other run has a serious finding that rests on this write."""
    change = write.change
    reads_only_new_row = change.took_effect and not change.before and DbQuery.row_count.of(write.lookup.query) == 1
    may_be_affected = run.failed or (run.passed and write.since_last_pass and not reads_only_new_row)
    if not may_be_affected or write.weight < _MIN_WEIGHT_OF_FAULTY_WRITE:
        return False
    serious = [finding for finding in findings_in(case, change.run) if finding.is_serious]
    return any(change.event in finding.events or change.query in finding.events for finding in serious)
