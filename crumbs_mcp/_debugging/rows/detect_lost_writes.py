"""Writes that left no trace: they matched no row, were rolled back, or were never committed."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, DbRow, Test
from crumbs_core.model.naming import is_write, statement_shape
from crumbs_mcp._debugging.baseline.differences import MIN_BASELINE_RUNS, is_usual_in_case
from crumbs_mcp._debugging.baseline.features import step_key, steps_of
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.rows.lookups import names_one_row
from crumbs_mcp._debugging.rows.retries import was_compensated, was_redone
from crumbs_mcp._debugging.rows.statements import conditions, parsed
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.writes import changed_rows, executions, is_whole, rollbacks, uncommitted

_MAX_CHECKED = 20
_MAX_WRITES, _MAX_ROWS_PER_WRITE = 4, 2
_MAX_LISTED_BY_RECORDER = 1000


@dataclass(frozen=True)
class UnmatchedWrite:
    write: DbQuery
    count: int
    count_is_exact: bool


@dataclass(frozen=True)
class UncommittedWrite:
    write: DbQuery
    count: int


@dataclass(frozen=True)
class RolledBackWrites:
    rollback: DbQuery
    writes: list[DbQuery]
    """The first few."""
    rows: list[DbRow]
    count: int
    count_is_exact: bool
    run_passed: bool


def detect(case: Case) -> Iterator[Finding]:
    if case.runs and case.runs[0].refused:  # the caller was told that nothing was done
        return
    # A lost write matters most where the caller was told that all went well.
    passed = case.bundle.overview.status == "ok"
    yield from _unmatched(case, passed)
    yield from _rolled_back(case, passed)
    if writes := uncommitted(case.bundle):
        rule = Rule.SILENT_UNCOMMITTED_WRITE if passed else Rule.UNCOMMITTED_WRITE
        yield Finding(rule, UncommittedWrite(writes[0], executions(writes)), list(writes))


def _unmatched(case: Case, passed: bool) -> Iterator[Finding]:
    unmatched = [
        query
        for query in case.bundle.of(DbQuery)
        if query.row_count == 0 and not query.failed and query.operation in ("UPDATE", "DELETE")
    ]
    for group in groups(unmatched, lambda write: (write.database, statement_shape(write))):
        if _is_harmless(case, group[0]) or all(was_compensated(case, write) for write in group[:_MAX_CHECKED]):
            continue
        facts = UnmatchedWrite(group[0], executions(group), is_whole(case.bundle))
        yield Finding(Rule.SILENT_UNMATCHED_WRITE if passed else Rule.UNMATCHED_WRITE, facts, list(group))


def _rolled_back(case: Case, passed: bool) -> Iterator[Finding]:
    bundle = case.bundle
    for rollback, undone in rollbacks(bundle):
        writes = [write for write in undone if write.row_count != 0]
        if not writes or _is_intended(case, rollback, writes):
            continue
        rows = [row for write in writes[:_MAX_WRITES] for row in changed_rows(bundle, write)[:_MAX_ROWS_PER_WRITE]]
        count_is_exact = is_whole(bundle) and len(rollback.rolled_back) < _MAX_LISTED_BY_RECORDER
        facts = RolledBackWrites(rollback, writes[:_MAX_WRITES], rows, executions(writes), count_is_exact, passed)
        yield Finding(Rule.SILENT_ROLLBACK if passed else Rule.ROLLBACK, facts, [*writes, rollback])


def _is_intended(case: Case, rollback: DbQuery, writes: list[DbQuery]) -> bool:
    """Whether a test is cleaning up, or a retry did the writes again."""
    run = Run.around(case.bundle, writes[0])
    if isinstance(run.operation, Test) and (run.passed or not rollback.reason.startswith("after ")):
        return True
    return all(was_redone(case, write) for write in writes[:_MAX_CHECKED])


def _is_harmless(case: Case, write: DbQuery) -> bool:
    """Whether a write that matched no row cleans up beside one that did, is reported in the reply, or is usual."""
    run = Run.around(case.bundle, write)
    effective = {query.operation for query in run.queries if is_write(query) and query.row_count}
    if "DELETE" in effective or (write.operation == "DELETE" and (effective or _replies_with_zero(run))):
        return True
    is_sweep = bool(parsed(write).tables) and (bool(effective) or not conditions(write)) and not names_one_row(write)
    if is_sweep:  # it is for whatever rows there may be, unless passing runs always found some
        peers = [steps_of(peer).get(step_key(write) or "") for peer in baseline_runs(case, run)]
        matched = [not _any_matched_nothing(run, events) for events in peers if events]
        return len(matched) < MIN_BASELINE_RUNS or not all(matched)
    return is_usual_in_case(case, write, _any_matched_nothing)


def _replies_with_zero(run: Run) -> bool:
    """Whether the whole reply is a count of 0, such as `{"deleted": 0}`."""
    reply = run.response_body
    return isinstance(reply, dict) and len(reply) == 1 and all(type(n) is int and n == 0 for n in reply.values())


def _any_matched_nothing(run: Run, queries: list[Event]) -> bool:
    return any(DbQuery.row_count.of(query) == 0 for query in queries)
