"""Picks the differences from the baseline that are worth a finding. The rest are listed below the findings."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.baseline import ENOUGH_BASELINE_RUNS
from crumbs_core.model.kinds import DbQuery, DbRow
from crumbs_mcp._debugging.baseline.anomalies import Deviation
from crumbs_mcp._debugging.baseline.differences import FULL_WEIGHT, Difference, differences
from crumbs_mcp._debugging.rows.changes import RowChange
from crumbs_mcp._debugging.rows.history import change_behind
from crumbs_mcp._debugging.rows.writers import ExplainedChange, explain_change
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import last_key, normalize, scalars, walk

_MAX_CONSIDERED = 10
_MAX_FINDINGS_PER_RUN = 3
_MIN_WEIGHT_IN_FAILURE = 7
_ABSENT = {Deviation.NULL, Deviation.MISSING_KEY}
_MALFORMED = {Deviation.TYPE, Deviation.FORMAT, Deviation.WHITESPACE, Deviation.FAR_OUT_OF_RANGE, Deviation.HUGE}


@dataclass(frozen=True)
class BaselineDifference:
    difference: Difference
    written_by: ExplainedChange | None
    """For a value that was read from a row, the change that put it there."""


def detect(case: Case) -> Iterator[Finding]:
    for run in case.runs:
        chosen = []
        for difference in differences(case, run)[:_MAX_CONSIDERED]:
            change = change_behind(case, run, difference)
            if _may_explain_failure(difference) if run.failed else _is_suspect(run, difference, change):
                chosen.append((difference, change))
        for difference, change in chosen[:_MAX_FINDINGS_PER_RUN]:
            yield Finding(
                Rule.BASELINE_DIFFERENCE,
                BaselineDifference(difference, explain_change(case, run, change) if change else None),
                [difference.event],
                strength=difference.weight / FULL_WEIGHT,
                reports=[difference, change] if change else [difference],
            )


def _may_explain_failure(difference: Difference) -> bool:
    if difference.origin == "step" and difference.event.failed:  # that is the failure itself
        return False
    switched = difference.deviation is Deviation.CONSTANT and difference.origin not in ("input", "read")
    return difference.weight >= _MIN_WEIGHT_IN_FAILURE or (switched and _is_well_supported(difference))


def _is_suspect(run: Run, difference: Difference, change: RowChange | None) -> bool:
    """A run that did not fail is most often healthy, and healthy runs differ too. So this asks for much more."""
    if difference.origin == "setting":
        return difference.unanimous
    if not _is_well_supported(difference):
        return False
    if difference.origin == "row":
        return change is not None and _reads_fixed_row(run, difference)
    if not run.passed:
        return False
    absent, malformed = difference.deviation in _ABSENT, difference.deviation in _MALFORMED
    match difference.origin:
        case "received":
            return absent or (malformed and difference.deviation is not Deviation.HUGE)
        case "read":
            return malformed or (absent and change is not None and bool(change.before))
        case "wrote":
            return absent and bool(DbRow.before.of(difference.event)) and not _input_is_null(run, difference)
        case "input" | "step":
            return malformed and not difference.anomaly.path.startswith("path.")
    return False


def _is_well_supported(difference: Difference) -> bool:
    return difference.unanimous and difference.compared >= ENOUGH_BASELINE_RUNS


def _reads_fixed_row(run: Run, difference: Difference) -> bool:
    """Whether the query uses nothing of the input. Then every run reads this same row, as it would a setting."""
    return run.input_values.isdisjoint(normalize(value) for _, value in scalars(DbQuery.params.of(difference.event)))


def _input_is_null(run: Run, difference: Difference) -> bool:
    """Whether the caller asked for the null that was written."""
    key = last_key(difference.anomaly.path)
    return any(last_key(path) == key and value is None for path, value in walk(run.input))
