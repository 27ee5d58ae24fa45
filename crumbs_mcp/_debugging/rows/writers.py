"""Gathers the facts about another run that changed a row: when it ran, and what went wrong in it."""

from dataclasses import dataclass, field

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Process
from crumbs_core.model.naming import is_operation, is_write
from crumbs_mcp._debugging.baseline.anomalies import Deviation
from crumbs_mcp._debugging.baseline.differences import Difference, differences
from crumbs_mcp._debugging.commits.commits import ExplainedCommit, commits, explained
from crumbs_mcp._debugging.rows.changes import RowChange
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding, reported
from crumbs_mcp._findings.ranking import ranked_findings
from crumbs_mcp._runs.run import Run

_MAX_EVENTS_ANALYSED = 5000
# Beyond so many other runs, one is analysed only while they hold few events. The most relevant are asked for first.
_CASES_OF_ANY_SIZE, _FEW_EVENTS = 2, 120
_MAX_FINDINGS = 2
_MAX_DIFFERENCES, _MAX_DIFFERENCES_BESIDE_FINDINGS = 2, 1
_MIN_DIFFERENCE_WEIGHT = 5


@dataclass(frozen=True)
class OtherRun:
    """Another run, and the event of it that matters to this one."""

    run: Run
    event: Event
    offset_ms: float
    """Negative for so long before this run began, positive for so long after it ended, and 0 while it ran."""


@dataclass(frozen=True)
class RunProblems:
    """What went wrong or was odd in another run, and the new code that it ran."""

    case: Case = field(repr=False)
    findings: list[object]
    """The facts of its first findings."""
    differences: list[Difference]
    new_commit: ExplainedCommit | None


@dataclass(frozen=True)
class ExplainedChange:
    change: RowChange
    made_by: OtherRun
    problems: RunProblems | None


def other_run(run: Run, other: Run, event: Event | None = None) -> OtherRun:
    """Place an event of another run in time. By default the event is that run's operation."""
    event, own = event or other.operation, run.operation
    seconds = event.ts - own.ts if event.ts < own.ts else max(0, event.ts - own.end)
    return OtherRun(other, event, seconds * 1000)


def explain_change(case: Case, run: Run, change: RowChange) -> ExplainedChange:
    return ExplainedChange(change, other_run(run, change.run, change.event), _problems(case, change.run))


def findings_in(case: Case, other: Run) -> list[Finding]:
    """Return the findings that another run's own summary would have, the highest first."""
    opened = case.derived(_open_case, other)
    if not opened:
        return []
    findings = opened.derived(ranked_findings)
    return [found for found in findings if found.events[0] is other.operation or found.events[0] in other.members]


def _problems(case: Case, other: Run) -> RunProblems | None:
    opened = case.derived(_open_case, other)
    if not opened:
        return None
    findings = findings_in(case, other)[:_MAX_FINDINGS]
    already_reported = reported(findings)
    odd = [
        difference
        for difference in differences(opened, other)
        if difference.weight >= _MIN_DIFFERENCE_WEIGHT and difference.origin != "reply"
        if _may_change_a_write(difference)
        if difference not in already_reported
    ]
    commit = next((commit for commit in commits(opened, other).relevant if commit not in already_reported), None)
    return RunProblems(
        opened,
        [finding.facts for finding in findings],
        odd[: _MAX_DIFFERENCES_BESIDE_FINDINGS if findings else _MAX_DIFFERENCES],
        explained(opened, commit) if commit else None,
    )


def _may_change_a_write(difference: Difference) -> bool:
    """Of the ways in which its reads differ, only that one found nothing says much of what another run wrote."""
    if not isinstance(difference.step, DbQuery) or is_write(difference.step):
        return True
    return difference.deviation is Deviation.EMPTINESS and not difference.anomaly.value and difference.unanimous


def _sizes_of_opened_cases(case: Case) -> list[int]:
    return []


def _open_case(case: Case, other: Run) -> Case | None:
    operation = other.operation
    if case.focus or isinstance(operation, Process) or not is_operation(operation):
        return None
    sizes = case.derived(_sizes_of_opened_cases)
    if len(other.bundle.stored) > _MAX_EVENTS_ANALYSED or (
        len(sizes) >= _CASES_OF_ANY_SIZE and sum(sizes) > _FEW_EVENTS
    ):
        return None
    sizes.append(len(other.bundle.stored))
    return Case(case.source, other.bundle, case.analysers, operation)
