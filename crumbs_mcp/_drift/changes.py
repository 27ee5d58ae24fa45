"""A change as it is reported: its size, certainty, onset and course over time."""

from dataclasses import dataclass
from statistics import median

from crumbs_core.model.times import format_time
from crumbs_mcp._drift.contrast import Difference, Observations
from crumbs_mcp._drift.ranking import Ranked
from crumbs_mcp._drift.significance import change_point
from crumbs_mcp._escaping import one_line

_POINTS, _RUNS_PER_POINT, _EXAMPLES = 40, 5, 5


@dataclass(frozen=True)
class Point:
    """A feature's value over consecutive runs of one window, from `time` on."""

    time: str
    window: str
    runs: int
    value: float


@dataclass(frozen=True)
class Part:
    """The share of runs with one model, outcome or field."""

    value: str
    before: float
    after: float


@dataclass(frozen=True)
class Example:
    """A run to look at, and the event that shows the feature if it has one."""

    id: str
    seq: int | None


@dataclass(frozen=True)
class Change:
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
    parts: list[Part]
    """For a feature with several values, those that changed; `before` and `after` are the first one's."""
    baseline_runs: int
    recent_runs: int
    p: float
    """Corrected for the number of features that were tested."""
    onset_range: tuple[str, str] | None
    """The times between which it plausibly began. None unless the recent runs follow the baseline."""
    inherited_from: str | None
    """A service that this one calls, and that changed in the same runs."""
    bundles: list[Example]
    """The first affected runs."""
    baseline_bundle: Example | None
    """A run from before, for comparison."""
    series: list[Point]


def describe(ranked: Ranked) -> Change:
    lead = ranked.lead
    feature, scope = lead.feature, lead.feature.scope
    timeline, start, onset_range = _onset(lead)
    affected = [run for run, value in timeline[start:] if lead.shows(value)][:_EXAMPLES]
    unaffected = [run for run, value in (timeline[:start] or lead.baseline) if not lead.shows(value)][-1:]
    examples = [Example(run.id, run.flags.get(feature)) for run in (*affected, *unaffected)]
    since = affected[0].started if affected else None
    subject = f"{feature.subject} to {scope.service}" if feature.signal == "transit" else feature.subject
    return Change(
        feature=one_line(lead.signal.label.format(subject), 400),
        service=ranked.service,
        since=None if since is None else format_time(since),
        agent=scope.agent,
        operation=scope.operation or None,
        signal=feature.signal,
        unit=lead.signal.unit,
        before=lead.before,
        after=lead.after,
        parts=[Part(part.feature.value, part.before, part.after) for part in ranked.parts if part.feature.value],
        baseline_runs=len(lead.baseline),
        recent_runs=len(lead.recent),
        p=min(part.p for part in ranked.parts),
        onset_range=onset_range,
        inherited_from=ranked.inherited_from,
        bundles=examples[: len(affected)],
        baseline_bundle=examples[-1] if unaffected else None,
        series=sorted(_series(lead, "baseline") + _series(lead, "recent"), key=lambda point: point.time),
    )


def _onset(difference: Difference) -> tuple[Observations, int, tuple[str, str] | None]:
    """The runs in order, the index of the first that came after the change, and the times that bound it."""
    old, new = _timed(difference.baseline), _timed(difference.recent)
    # Windows that run side by side, or the wrong way round, have no moment at which one became the other.
    if not old or not new or _time(new, 0) < median(run.started or 0 for run, _ in old):
        return new or difference.recent, 0, None
    timeline = sorted(old + new, key=lambda observation: observation[0].started or 0)
    best, first, last = change_point([difference.shows(value) for _, value in timeline])
    return timeline, best, (format_time(_time(timeline, max(0, first - 1))), format_time(_time(timeline, last)))


def _series(difference: Difference, window: str) -> list[Point]:
    runs = _timed(getattr(difference, window))
    size = max(_RUNS_PER_POINT, (len(difference.baseline) + len(difference.recent)) // _POINTS)
    count = max(1, len(runs) // size)
    parts = [runs[len(runs) * n // count : len(runs) * (n + 1) // count] for n in range(count)]
    return [Point(format_time(_time(part, 0)), window, len(part), difference.typical(part)) for part in parts if part]


def _timed(observations: Observations) -> Observations:
    return [observation for observation in observations if observation[0].started is not None]


def _time(observations: Observations, index: int) -> float:
    return observations[index][0].started or 0
