"""Picks the differences from the baseline that are worth a finding. The rest are listed below the findings."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from http import HTTPStatus

from crumbs_core.model.baseline import ENOUGH_BASELINE_RUNS
from crumbs_core.model.kinds import DbQuery, DbRow, Http
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.baseline.anomalies import Deviation
from crumbs_mcp._debugging.baseline.differences import FULL_WEIGHT, SWITCH_VALUES, Difference, differences
from crumbs_mcp._debugging.baseline.features import OUTPUTS
from crumbs_mcp._debugging.commits.commits import reach_names
from crumbs_mcp._debugging.rows.history import change_behind
from crumbs_mcp._debugging.rows.writers import ExplainedChange, explain_change
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import as_number, is_timestamp, last_key, normalize, scalars, walk

_MAX_CONSIDERED = 10
_MAX_FINDINGS_PER_RUN = 3
_MIN_WEIGHT_IN_FAILURE = 7
_ABSENT = {Deviation.NULL, Deviation.MISSING_KEY}
_MALFORMED = {Deviation.TYPE, Deviation.FORMAT, Deviation.WHITESPACE, Deviation.FAR_OUT_OF_RANGE, Deviation.HUGE}
_OTHER_STEPS = {Deviation.EXTRA_STEP, Deviation.SKIPPED_STEP, Deviation.EMPTINESS, Deviation.STATUS_CODE}
_TEXT_SIZES = ("byte", "character")
_COSTLY_MS = 100
_SETTING_COLUMNS = 3


@dataclass(frozen=True)
class BaselineDifference:
    difference: Difference
    written_by: ExplainedChange | None
    """For a value that was read from a row, the change that put it there."""


def detect(case: Case) -> Iterator[Finding]:
    for run in case.runs:
        chosen = []
        for difference in differences(case, run)[:_MAX_CONSIDERED]:
            if difference.origin == "variable" and not reach_names(case, run, difference.anomaly.path):
                continue
            if _may_explain_failure(difference) if run.failed else _is_suspect(case, run, difference):
                chosen.append((difference, change_behind(case, run, difference)))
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


def _is_suspect(case: Case, run: Run, difference: Difference) -> bool:
    """A run that did not fail is most often healthy, and healthy runs differ too. So this asks for much more."""
    if difference.origin in ("setting", "variable"):
        return difference.unanimous
    if not _is_well_supported(difference):
        return False
    if difference.origin == "row":
        has_effect = _may_be_limit(run, difference) or _has_effect(case, run, difference, _OTHER_STEPS)
        return has_effect and _reads_fixed_row(run, difference) and change_behind(case, run, difference) is not None
    if not run.passed:
        return False
    absent, malformed = difference.deviation in _ABSENT, difference.deviation in _MALFORMED
    match difference.origin:
        case "received":
            return absent or (malformed and difference.deviation is not Deviation.HUGE)
        case "read":
            if malformed:
                return _has_effect(case, run, difference)
            is_lost = absent and not is_timestamp(difference.anomaly.path)
            change = change_behind(case, run, difference) if is_lost else None
            return change is not None and bool(change.before) and not _was_cleared(change.run, difference)
        case "wrote":
            return absent and bool(DbRow.before.of(difference.event)) and not _was_cleared(run, difference)
        case "input":
            is_accepted = malformed and not _is_free_text(difference) and not _was_turned_down(case, run)
            has_effect = _is_mistyped(run, difference) or _has_effect(case, run, difference, {Deviation.EMPTINESS})
            return is_accepted and has_effect
        case "step":
            return malformed and not _is_search(run, difference)
    return False


def _is_well_supported(difference: Difference) -> bool:
    return difference.unanimous and difference.compared >= ENOUGH_BASELINE_RUNS


def _reads_fixed_row(run: Run, difference: Difference) -> bool:
    """Whether the query uses nothing of the input. Then every run reads this same row, as it would a setting.

    Of the values in a list of rows, only a switch, or a number in a row of a name and a value, is taken for one.
    """
    rows, own = DbQuery.rows.of(difference.event), difference.anomaly.value
    if len(rows) > 1 and own not in SWITCH_VALUES and (as_number(own) is None or len(rows[0]) > _SETTING_COLUMNS):
        return False
    return run.input_values.isdisjoint(normalize(value) for _, value in scalars(DbQuery.params.of(difference.event)))


def _has_effect(case: Case, run: Run, cause: Difference, of_steps: Collection[Deviation] = ()) -> bool:
    """Whether the run also produced a value unlike those of all passing runs, or its steps differ in a given way."""
    odd_value = normalize(cause.anomaly.value)
    return any(
        other.unanimous and (other.origin in OUTPUTS or (not other.feature and other.deviation in of_steps))
        for other in differences(case, run)
        if other is not cause and normalize(other.anomaly.value) != odd_value and other.anomaly.unit not in _TEXT_SIZES
    )


def _may_be_limit(run: Run, difference: Difference) -> bool:
    """Whether a request was refused after it read another number or switch than passing runs did."""
    own = difference.anomaly.value
    is_number = as_number(own) is not None or own in SWITCH_VALUES
    return is_number and run.refused and Http.status_code.of(run.operation) != HTTPStatus.NOT_FOUND


def _is_mistyped(run: Run, difference: Difference) -> bool:
    """Whether a JSON body has a value of another type. A number as text is accepted nearly everywhere."""
    is_json = "json" in str(Http.request_headers.of(run.operation).get("content-type", "json"))
    anomaly = difference.anomaly
    is_same_number = as_number(anomaly.value) is not None and as_number(anomaly.usual) is not None
    return difference.deviation is Deviation.TYPE and is_json and not is_same_number


def _was_turned_down(case: Case, run: Run) -> bool:
    """Whether the run left out a write that all passing runs make, as a form does that comes back with its errors."""
    return any(
        one.deviation is Deviation.SKIPPED_STEP and one.step and is_write(one.step) for one in differences(case, run)
    )


def _is_free_text(difference: Difference) -> bool:
    """Whether it is a part of the path, or words in a query string, which a person may type in any way."""
    path, value = difference.anomaly.path, difference.anomaly.value
    is_words = isinstance(value, str) and (difference.deviation is Deviation.WHITESPACE or any(map(str.isalpha, value)))
    return path.startswith("path.") or (path.startswith("query.") and is_words)


def _is_search(run: Run, difference: Difference) -> bool:
    """Whether the caller's query string may have asked for the many rows, and they came at no cost."""
    return "query" in run.input and (difference.event.duration_ms or 0) < _COSTLY_MS


def _was_cleared(run: Run, difference: Difference) -> bool:
    """Whether the caller asked for the null that was written. A form does so with an empty field."""
    key = last_key(difference.anomaly.path).removesuffix("_id")
    given = (value for path, value in walk(run.input) if last_key(path).removesuffix("_id").rpartition("-")[2] == key)
    return any(value in (None, "") for value in given)
