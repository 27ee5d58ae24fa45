"""Finds where a run's values and steps differ from its baseline, and weighs each difference."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, ExceptionEvent, Http
from crumbs_mcp._debugging.baseline.anomalies import (
    Anomaly,
    Deviation,
    Range,
    Samples,
    anomalies,
    constant_anomaly,
    size_anomaly,
)
from crumbs_mcp._debugging.baseline.features import (
    OUTPUTS,
    Feature,
    Observation,
    RunFeatures,
    features_of,
    step_key,
    steps_of,
)
from crumbs_mcp._debugging.baseline.selection import baseline_runs, is_sampled
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.delays import paused_ms
from crumbs_mcp._runs.routine import routine_events
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import last_key, length, normalize
from crumbs_mcp._runs.writes import executions

MIN_BASELINE_RUNS = 3
FULL_WEIGHT = 12
"""A difference of this weight or more is as strong a finding as a difference can be."""

_BASE_WEIGHTS = {
    Deviation.NULL: 8,
    Deviation.MISSING_KEY: 8,
    Deviation.TYPE: 8,
    Deviation.FORMAT: 7,
    Deviation.WHITESPACE: 7,
    Deviation.HUGE: 7,
    Deviation.FAR_OUT_OF_RANGE: 7,
    Deviation.STATUS_CODE: 7,
    Deviation.CONSTANT: 5,
    Deviation.BLANK: 5,
    Deviation.EMPTINESS: 5,
    Deviation.LARGER: 5,
    Deviation.OUT_OF_RANGE: 5,
    Deviation.SLOW_STEP: 5,
    Deviation.REPEATED_STEP: 5,
    Deviation.SKIPPED_STEP: 5,
    Deviation.EXTRA_STEP: 4,
    Deviation.NOT_NULL: 4,
    Deviation.NEW_KEY: 4,
    Deviation.RARE: 3,
}
_OUTPUT_PENALTY = 2  # what a run produced is more often an effect than a cause
_DISSENT_PENALTY = 2
_SETTING_BONUS = 2
_SWITCH_BONUS = 1
_NAMED_IN_CRASH_BONUS = 3

SWITCH_VALUES = (0, 1, "true", "false", "on", "off", "0", "1")
_SEARCHABLE_LENGTHS = range(3, 100)
_MAX_OBSERVATIONS = 40
_USUAL_SHARE = 0.2
_FURTHER_READS = 3
# A step is slow if it takes both so many times as long as the slowest in the baseline, and so much longer.
_SLOW_FACTOR, _SLOW_MARGIN_MS = 5, 250


@dataclass(frozen=True, eq=False)
class Difference:
    """One way in which a run differs from its baseline."""

    anomaly: Anomaly
    event: Event
    compared: int
    """The number of baseline runs that have this value or step."""
    baseline_size: int
    sampled: bool
    """The store holds more passing runs than the baseline."""
    weight: float = field(repr=False)
    """How likely the difference is to matter, from 0 to about `FULL_WEIGHT`."""
    feature: Feature | None = None
    """Where the value occurs. It is None if a step differs."""
    observation: Observation | None = field(default=None, repr=False)
    step: Event | None = None
    """The first event of the step that differs. For a skipped step it is an event of the baseline."""

    @property
    def deviation(self) -> Deviation:
        return self.anomaly.deviation

    @property
    def origin(self) -> str:
        return self.feature.origin if self.feature else "step"

    @property
    def unanimous(self) -> bool:
        return self.anomaly.agreeing == self.compared


def differences(case: Case, run: Run) -> list[Difference]:
    """Return a run's differences, the heaviest first. A value that was passed on is reported where it first appears."""
    return case.derived(_differences, run)


def is_usual(case: Case, run: Run, event: Event, holds: Callable[[Run, list[Event]], bool]) -> bool:
    """Like `is_common`, for something that is true of the events of one step."""
    key = step_key(event) or ""
    return is_common(
        baseline_runs(case, run), lambda other: key in steps_of(other) and holds(other, steps_of(other)[key])
    )


def is_common(peers: list[Run], holds: Callable[[Run], bool]) -> bool:
    """Whether something is true of so many passing runs that it says nothing about another.

    What all runs have done since some moment, and none of several before, is new. It may be this run's bug.
    """
    agree = list(map(holds, sorted(peers, key=lambda other: other.operation.ts)))
    is_new = agree == sorted(agree) and agree.count(False) >= MIN_BASELINE_RUNS
    return sum(agree) >= max(MIN_BASELINE_RUNS, _USUAL_SHARE * len(agree)) and not is_new


def is_usual_in_case(case: Case, event: Event, holds: Callable[[Run, list[Event]], bool]) -> bool:
    """Like `is_usual`, for whichever of the case's runs holds the event."""
    return any(is_usual(case, run, event, holds) for run in case.runs if event in run.members)


def _differences(case: Case, run: Run) -> list[Difference]:
    baseline = baseline_runs(case, run)
    if len(baseline) < MIN_BASELINE_RUNS:
        return []
    size, sampled = len(baseline), is_sampled(case, run)
    found = []
    for feature, observation, anomaly, compared in _value_anomalies(features_of(run), list(map(features_of, baseline))):
        weight = _value_weight(run, feature, observation.value, anomaly, compared)
        found.append(Difference(anomaly, observation.event, compared, size, sampled, weight, feature, observation))
    for step, event, anomaly, compared in _step_anomalies(run, baseline):
        found.append(Difference(anomaly, event, compared, size, sampled, _BASE_WEIGHTS[anomaly.deviation], step=step))
    # A request holds the events of those that it called. What both have is one difference, which is reported once.
    callers = case.runs[: case.runs.index(run)] if run in case.runs else []
    known = {_identity(one): one for other in callers for one in differences(case, other)}
    found = [known.get(_identity(difference), difference) for difference in _first_of_each_value(found)]
    return sorted(found, key=lambda difference: -difference.weight)


def _identity(difference: Difference) -> Hashable:
    subject = _value_key(difference) if difference.observation else difference.event
    if difference.deviation is Deviation.SKIPPED_STEP and difference.step:
        subject = step_key(difference.step)
    return subject, difference.origin, difference.deviation, difference.unanimous


def _first_of_each_value(found: list[Difference]) -> list[Difference]:
    """Keep one difference for a value that occurs in several places: the earliest that the run did not produce."""
    kept: dict[Hashable, Difference] = {}
    for difference in sorted(found, key=lambda one: (one.origin in OUTPUTS, one.origin == "read", one.event.ts)):
        key = _value_key(difference)
        earlier = kept.setdefault(key, difference)
        if difference.origin == "read" and earlier.origin == "row" and difference.weight > earlier.weight:
            kept[key] = difference
    return list(kept.values())


def _value_key(difference: Difference) -> Hashable:
    if not difference.observation:
        return difference
    value = None if difference.deviation is Deviation.MISSING_KEY else difference.observation.value
    return last_key(difference.anomaly.path), length(value) if isinstance(value, list) else normalize(value)


def _value_anomalies(
    own: RunFeatures, baseline: list[RunFeatures]
) -> Iterator[tuple[Feature, Observation, Anomaly, int]]:
    """Yield the anomalies of each feature's first odd value, and the number of runs that it was compared with."""
    for feature, observations in own.values.items():
        samples = [[seen.value for seen in there] for other in baseline if (there := other.values.get(feature))]
        if len(samples) < MIN_BASELINE_RUNS:
            continue
        checked: list[Any] = []
        for observation in observations[:_MAX_OBSERVATIONS]:
            value = observation.value
            if not isinstance(value, list | dict):
                if (type(value), value) in checked or _is_common_value(value, samples):
                    continue
                checked.append((type(value), value))
            if found := _anomalies_of(feature, observation.value, samples):
                yield from ((feature, observation, anomaly, len(samples)) for anomaly in found)
                break


def _is_common_value(value: Any, samples: Samples) -> bool:
    """Whether so many passing runs have this very value that it cannot stand out. This spares the other checks."""
    holding = sum(1 for run in samples if value in run and type(run[run.index(value)]) is type(value))
    return holding > len(samples) / 2


def _anomalies_of(feature: Feature, value: Any, samples: Samples) -> list[Anomaly]:
    if feature.origin not in ("row", "setting", "variable"):
        return list(anomalies(feature.path, value, samples))
    constant = constant_anomaly(feature.path, value, samples)
    return [constant] if constant else []


def _value_weight(run: Run, feature: Feature, value: Any, anomaly: Anomaly, compared: int) -> float:
    weight = _BASE_WEIGHTS[anomaly.deviation]
    if feature.origin in OUTPUTS:
        weight -= _OUTPUT_PENALTY
    if anomaly.agreeing < compared:
        weight -= _DISSENT_PENALTY
    if anomaly.deviation is Deviation.CONSTANT and feature.origin in ("row", "setting", "variable"):
        weight += _SETTING_BONUS
    if anomaly.deviation is Deviation.CONSTANT and value in SWITCH_VALUES:
        weight += _SWITCH_BONUS
    words = [last_key(anomaly.path)]
    if isinstance(value, str) and len(value) in _SEARCHABLE_LENGTHS:
        words.append(value)
    if any(word and run.crash_mentions(word.strip()) for word in words):
        weight += _NAMED_IN_CRASH_BONUS
    return weight


def _step_anomalies(run: Run, peers: list[Run]) -> Iterator[tuple[Event, Event, Anomaly, int]]:
    """Yield a step's first event, the event that differs, the anomaly, and the number of runs compared."""
    size, own, routine, baseline = len(peers), steps_of(run), routine_events(run), list(map(steps_of, peers))
    for key, events in own.items():
        if all(event in routine for event in events):
            continue
        first, usual = events[0], [other[key] for other in baseline if key in other]
        if not usual and not isinstance(first, ExceptionEvent) and run.passed != first.failed and not run.refused:
            yield first, first, Anomaly(Deviation.EXTRA_STEP, "", None, None, size), size
        if len(usual) >= MIN_BASELINE_RUNS:
            for check in (_repeats, _status_code, _row_count, partial(_duration, run)):
                if found := check(events, usual):
                    yield first, *found, len(usual)
    if run.passed:
        for key, events in baseline[0].items():
            if key not in own and events[0] not in routine_events(peers[0]) and all(key in other for other in baseline):
                yield events[0], run.operation, Anomaly(Deviation.SKIPPED_STEP, "", None, None, size), size


def _repeats(events: list[Event], usual: list[list[Event]]) -> tuple[Event, Anomaly] | None:
    count, counts = executions(events), Range.of([executions(other) for other in usual])
    limit = counts.high if counts.low == counts.high else 2 * counts.high
    if DbQuery.operation.of(events[0]) in ("SELECT", "FIND"):  # to read something once more changes nothing
        limit = max(limit, counts.high + _FURTHER_READS)
    return (events[0], Anomaly(Deviation.REPEATED_STEP, "", count, counts, len(usual))) if count > limit else None


def _status_code(events: list[Event], usual: list[list[Event]]) -> tuple[Event, Anomaly] | None:
    codes = {Http.status_code.of(event) for other in usual for event in other}
    for event in events:
        code = Http.status_code.of(event)
        if code and code not in codes:
            return event, Anomaly(Deviation.STATUS_CODE, "", code, sorted(filter(None, codes)), len(usual))
    return None


def _row_count(events: list[Event], usual: list[list[Event]]) -> tuple[Event, Anomaly] | None:
    sizes = [[int(count) for count in map(DbQuery.row_count.of, other) if count is not None] for other in usual]
    for event in events[:_MAX_OBSERVATIONS]:
        count = DbQuery.row_count.of(event)
        if count is not None and (anomaly := size_anomaly("", int(count), sizes, "row")):
            return event, anomaly
    return None


def _duration(run: Run, events: list[Event], usual: list[list[Event]]) -> tuple[Event, Anomaly] | None:
    slowest = max(events, key=lambda event: event.duration_ms or 0)
    longest = max(event.duration_ms or 0 for other in usual for event in other)
    limit = max(_SLOW_FACTOR * longest, longest + _SLOW_MARGIN_MS)
    if (took := slowest.duration_ms or 0) > limit and took - paused_ms(run.bundle, slowest) > limit:
        return slowest, Anomaly(Deviation.SLOW_STEP, "", slowest.duration_ms, longest, len(usual))
    return None
