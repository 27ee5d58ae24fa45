"""Builds a change as it is reported: its size, certainty, onset and course over time."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from crumbs_core.model.times import format_time
from crumbs_mcp._drift.profile import Profile
from crumbs_mcp._drift.ranking import RankedChange
from crumbs_mcp._drift.shifts import Observations, Shift
from crumbs_mcp._drift.significance import change_point

_SERIES_POINTS = 40
_MIN_RUNS_PER_POINT = 5
_MAX_EXAMPLES = 5


@dataclass(frozen=True)
class SeriesPoint:
    """A feature's value over consecutive runs of one window, from `time` on."""

    time: str
    window: str
    runs: int
    value: float


@dataclass(frozen=True)
class ValueShare:
    """The share of runs with one value of a feature, such as one model or outcome."""

    value: str
    before: float
    after: float


@dataclass(frozen=True)
class ExampleRun:
    """A run to look at, and the event that shows the feature if it has one."""

    id: str
    seq: int | None


@dataclass(frozen=True)
class DriftChange:
    """`before` and `after` are shares of runs where `unit` is `share`, else medians."""

    feature: str
    service: str | None
    since: str | None
    """When the first affected run began. None for runs that have no times."""
    agent: str | None
    operation: str | None
    signal: str
    unit: str
    before: float
    after: float
    parts: list[ValueShare]
    """For a feature with several values, those that changed; `before` and `after` are the first one's."""
    baseline_runs: int
    recent_runs: int
    p: float
    """Corrected for the number of features that were tested."""
    onset_range: tuple[str, str] | None
    """The times between which it plausibly began. None unless the recent runs follow the baseline."""
    inherited_from: str | None
    """A service that this one calls, and that changed in the same runs."""
    bundles: list[ExampleRun]
    """The first affected runs."""
    baseline_bundle: ExampleRun | None
    """A run from before, for comparison."""
    series: list[SeriesPoint]


def report_change(ranked: RankedChange, feature_name: str) -> DriftChange:
    shift = ranked.strongest
    earlier, later, onset_range = _split_at_onset(shift)
    affected = [run for run, value in later if shift.is_shifted(value)][:_MAX_EXAMPLES]
    unaffected = [run for run, value in earlier or shift.baseline if not shift.is_shifted(value)]
    since = affected[0].started if affected else None
    series = _series(shift, "baseline", shift.baseline) + _series(shift, "recent", shift.recent)

    def example(run: Profile) -> ExampleRun:
        return ExampleRun(run.id, run.flags.get(shift.feature))

    return DriftChange(
        feature=feature_name,
        service=ranked.service,
        since=None if since is None else format_time(since),
        agent=shift.feature.scope.agent,
        operation=shift.feature.scope.operation or None,
        signal=shift.feature.signal,
        unit=shift.signal.unit,
        before=shift.before,
        after=shift.after,
        parts=[ValueShare(each.feature.value, each.before, each.after) for each in ranked.shifts if each.feature.value],
        baseline_runs=len(shift.baseline),
        recent_runs=len(shift.recent),
        p=min(each.p for each in ranked.shifts),
        onset_range=onset_range,
        inherited_from=ranked.inherited_from,
        bundles=[example(run) for run in affected],
        baseline_bundle=example(unaffected[-1]) if unaffected else None,
        series=sorted(series, key=lambda point: point.time),
    )


def _split_at_onset(shift: Shift) -> tuple[Observations, Observations, tuple[str, str] | None]:
    """Return the runs before and after the likeliest onset, and the times between which it plausibly lies."""
    old, new = _timed(shift.baseline), _timed(shift.recent)
    # Windows that run side by side, or the wrong way round, have no moment at which one became the other.
    if not old or not new or _time(new[0]) < median(map(_time, old)):
        return [], new or shift.recent, None
    timeline = sorted(old + new, key=_time)
    best, first, last = change_point([shift.is_shifted(value) for _, value in timeline])
    start, end = _time(timeline[max(0, first - 1)]), _time(timeline[last])
    return timeline[:best], timeline[best:], (format_time(start), format_time(end))


def _series(shift: Shift, window: str, observations: Observations) -> list[SeriesPoint]:
    runs = _timed(observations)
    if not runs:
        return []
    runs_per_point = max(_MIN_RUNS_PER_POINT, (len(shift.baseline) + len(shift.recent)) // _SERIES_POINTS)
    points = max(1, len(runs) // runs_per_point)
    bounds = [len(runs) * point // points for point in range(points + 1)]
    return [
        SeriesPoint(format_time(_time(runs[start])), window, end - start, shift.typical(runs[start:end]))
        for start, end in pairwise(bounds)
    ]


def _timed(observations: Observations) -> Observations:
    return [(run, value) for run, value in observations if run.started is not None]


def _time(observation: tuple[Profile, float]) -> float:
    run, _ = observation
    return run.started or 0
