"""Tells what only looks like a fault: passing runs do it too, a test provokes it, or the application meant it."""

from collections.abc import Callable, Hashable

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, ExceptionEvent, Http, Log, Test
from crumbs_core.model.naming import is_operation, message_shape
from crumbs_mcp._debugging.baseline import intent
from crumbs_mcp._debugging.baseline.differences import MIN_BASELINE_RUNS, is_common, is_usual
from crumbs_mcp._debugging.baseline.features import step_key
from crumbs_mcp._debugging.baseline.selection import baseline_runs, neighbouring_runs
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import CodeLocation
from crumbs_mcp._findings.finding import Excuse, Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.routine import Routine, routine_events
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.writes import rolled_back_ids, uncommitted

_FAILURES = {
    *(Rule.CAUGHT_EXCEPTION, Rule.CAUGHT_EXCEPTION_IN_FAILURE, Rule.ERROR_LOGGED, Rule.RETRIED_REQUEST),
    *(Rule.TOLERATED_FAILURE, Rule.FIRST_FAILURE, Rule.PROPAGATED_FAILURE),
}
_ROLLBACKS = {Rule.ROLLBACK, Rule.SILENT_ROLLBACK}
_UNMATCHED = {Rule.UNMATCHED_WRITE, Rule.SILENT_UNMATCHED_WRITE}
_UNCOMMITTED = {Rule.UNCOMMITTED_WRITE, Rule.SILENT_UNCOMMITTED_WRITE}


def excuse(case: Case, finding: Finding) -> Excuse | None:
    """Return why a finding is not one, if its detector has not said so already."""
    blamed = finding.events[0]
    run = _run_of(case, blamed)
    if not run:
        return None
    purposes = set(map(routine_events(run).get, finding.events))
    if purposes == {Routine.FIXTURES} or (None not in purposes and finding.rule in _UNMATCHED):
        return Excuse.ROUTINE
    if isinstance(run.operation, Test) and run.passed and not _is_beyond_assertions(case, run, finding):
        return Excuse.TEST_PASSED
    if finding.rule in _FAILURES and not is_operation(blamed) and _usually_fails(case, run, blamed):
        return Excuse.USUAL
    if (does_likewise := _likeness(finding)) and is_usual(case, run, blamed, does_likewise):
        return Excuse.USUAL
    return _intent(case, run, finding) if not run.failed else None


def _intent(case: Case, run: Run, finding: Finding) -> Excuse | None:
    blamed = finding.events[0]
    match finding.rule:
        case Rule.CAUGHT_EXCEPTION if intent.is_refusal(run, blamed):
            return Excuse.REFUSAL
        case Rule.CAUGHT_EXCEPTION if intent.is_minor(run, blamed):
            return Excuse.HANDLED
        case Rule.TOLERATED_FAILURE if intent.is_probe(run, blamed):
            return Excuse.HANDLED
        case Rule.SILENT_ROLLBACK if intent.is_dry_run(run, finding.events[-1]):
            lasted = is_usual(case, run, blamed, lambda peer, writes: not _was_rolled_back(peer, writes))
            ever_undone = any(rolled_back_ids(peer.bundle) for peer in baseline_runs(case, run))
            return None if lasted and not ever_undone else Excuse.DRY_RUN
    return None


def _run_of(case: Case, event: Event) -> Run | None:
    """Return the test that an event belongs to, or else the innermost run."""
    if case.runs and isinstance((first := case.runs[0]).operation, Test):
        return first if event is first.operation or event in first.members else None
    around = Run.around(case.bundle, event)
    return next((run for run in case.runs if run == around), None)


def _is_beyond_assertions(case: Case, run: Run, finding: Finding) -> bool:
    """Whether a test can pass without having meant it: it could not see it, or it has always passed without it."""
    blamed = finding.events[0]
    if ExceptionEvent.in_page.of(blamed):
        return True
    if finding.rule is Rule.REPEATED_QUERY:
        return Run.around(case.bundle, blamed).operation is not run.operation
    peers = baseline_runs(case, run) if blamed.failed else []
    return len(peers) >= MIN_BASELINE_RUNS and not any(peer.derived(_failures) for peer in peers)


def _likeness(finding: Finding) -> Callable[[Run, list[Event]], bool] | None:
    """Return the test of whether another run's events of the same step did what the finding reports."""
    if finding.rule in _ROLLBACKS:
        return _was_rolled_back
    if finding.rule in _UNCOMMITTED:
        return lambda run, events: not set(uncommitted(run.bundle)).isdisjoint(events)
    return None


def _was_rolled_back(run: Run, writes: list[Event]) -> bool:
    return not rolled_back_ids(run.bundle).isdisjoint(write.id for write in writes)


def _usually_fails(case: Case, run: Run, event: Event) -> bool:
    """An operation with too few runs of its own is compared with the others, which share its middleware."""
    peers = baseline_runs(case, run)
    if len(peers) < MIN_BASELINE_RUNS:
        peers = neighbouring_runs(case, run)
    return is_common(peers, lambda peer: _failure(event) in peer.derived(_failures))


def _failures(run: Run) -> set[Hashable]:
    return {_failure(event) for event in run.events if event.failed}


def _failure(event: Event) -> Hashable:
    """Return what is equal for failures that have one place and one reason."""
    match event:
        case ExceptionEvent():
            place = CodeLocation.of_exception(event)
            return event.name, (place.file, place.function) if place else message_shape(event.message)
        case Log():
            return step_key(event), event.exception
        case DbQuery():
            return event.operation, event.caller or event.table, message_shape(event.error)
    return step_key(event), Http.status_code.of(event) or event.error.partition(":")[0]
