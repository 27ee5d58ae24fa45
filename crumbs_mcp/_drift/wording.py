"""The sentences of a drift report."""

from crumbs_core.model.times import format_time, parse_time
from crumbs_core.storage.interface import Totals
from crumbs_mcp._drift.changes import DriftChange, ExampleRun
from crumbs_mcp._drift.deploys import DriftDeploy
from crumbs_mcp._drift.profile import MODEL_CALLS, WHOLE_RUN
from crumbs_mcp._drift.ranking import RankedChange
from crumbs_mcp._drift.windows import ENOUGH_RUNS, Population, Sampler, Unusable, Window
from crumbs_mcp._escaping import one_line
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

EXAMPLES_SHOWN = 3
_PARTS_SHOWN = 6
_POPULATIONS_SHOWN = 12
_UNUSABLE = {
    Unusable.UNFINISHED: "unfinished",
    Unusable.UNREADABLE: "unreadable",
    Unusable.NO_TIMES: "without times of their own (compare those by tag)",
}


def feature_name(ranked: RankedChange) -> str:
    feature = ranked.strongest.feature
    subject = f"{feature.subject} to {feature.scope.service}" if feature.signal == "transit" else feature.subject
    return one_line(ranked.strongest.signal.label.format(subject), 400)


def headline(change: DriftChange, ranked: RankedChange, *, with_owner: bool) -> str:
    """Say what changed, from what to what, and how surely."""
    feature = ranked.strongest.feature
    subject = name(feature.subject)
    if feature.signal == "transit":
        subject += f" to {name(feature.scope.service or '?', 60)}"
    elif feature.subject in (WHOLE_RUN, MODEL_CALLS):
        subject = feature.subject
    what = ranked.strongest.signal.label.format(subject)
    if change.operation and change.operation != feature.subject:
        what += f" in {name(change.operation)}"
    if with_owner and (owner := change.agent or change.service):
        what = f"{name(owner, 60)}: {what}"
    certainty = "p<1e-9" if change.p < 1e-9 else f"p={change.p:.1g}"
    inherited = f"; probably inherited from {name(change.inherited_from, 60)}" if change.inherited_from else ""
    return f"{what}: {_size(change)} ({change.baseline_runs} and {change.recent_runs} runs, {certainty}){inherited}"


def details(source: Source, change: DriftChange, deploy: DriftDeploy | None, *, sampled: bool) -> str:
    """Say since when, and which runs to look at."""

    def cite(example: ExampleRun) -> str:
        short_id = source.short(example.id)
        return phrases.cite([example.seq], short_id) if example.seq else f"[{short_id}]"

    text = f"Since {_moment(change.since)}" if change.since else "The runs have no times"
    if change.onset_range and _moment(change.onset_range[0]) != _moment(change.onset_range[1]):
        text += f" (it began within {_period(*change.onset_range)})"
    text += ". First affected in the sample: " if sampled else ". First affected: "
    text += " ".join(map(cite, change.bundles[:EXAMPLES_SHOWN]))
    if change.baseline_bundle:
        text += f"; before: {cite(change.baseline_bundle)}"
    if deploy:
        version = name(deploy.release or (deploy.commit or "?")[:7], 60)
        text += f". Deploy {version} falls in that time {phrases.cite([deploy.seq], source.short(deploy.id))}"
    return text


def windows_line(windows: dict[str, Window]) -> str:
    parts = []
    for title, window in windows.items():
        period = f", {_period(window.start, window.end)}" if window.start and window.end else ""
        parts.append(f"{title}: {phrases.count(window.runs, 'run')}{period}")
    return "; ".join(parts)


def coverage_notes(
    windows: dict[str, Window], populations: list[Population], comparable_runs: list[int], sampler: Sampler
) -> list[str]:
    """Say which runs were compared, and which were not."""
    sampled = {title: window for title, window in windows.items() if window.sampled}
    notes = [f"The {title} window was sampled: {each.runs} of {each.bundles} runs." for title, each in sampled.items()]
    if len(populations) > 1:
        notes.append(_own_windows(populations, comparable_runs))
    if sampler.unchecked:
        notes.append(f"Not checked: {sampler.unchecked} more agents and services. Name one to check it.")
    left_out = "Left out of the sample" if sampled else "Left out"
    for reason, count in sampler.left_out.items():
        notes.append(f"{left_out}: {phrases.count(count, 'run')} {_UNUSABLE[reason]}.")
    return notes


def too_few_runs_note(windows: dict[str, Window], place: str, totals: Totals) -> str:
    empty = [title for title, window in windows.items() if not window.runs]
    text = f"No run is in the {' or '.join(empty)} window. " if empty else ""
    text += f"Each window needs about {ENOUGH_RUNS} runs of the same agent or operation. "
    text += f"{place} has {phrases.count(sum(totals.by_status.values()), 'matching bundle')}"
    if totals.oldest is not None and totals.newest is not None:
        text += f", from {_period(format_time(totals.oldest), format_time(totals.newest))}"
    return f"{text}."


def _own_windows(populations: list[Population], comparable_runs: list[int]) -> str:
    parts = []
    for (owner, baseline, recent, _), runs in zip(populations[:_POPULATIONS_SHOWN], comparable_runs, strict=False):
        caveat = " (too few to rule a change out)" if runs < ENOUGH_RUNS else ""
        parts.append(f"{name(owner or 'unnamed', 60)} {len(baseline.runs)} and {len(recent.runs)} runs{caveat}")
    if len(populations) > len(parts):
        parts.append(f"and {len(populations) - len(parts)} more")
    return f"Each agent and service has its own windows: {', '.join(parts)}."


def _size(change: DriftChange) -> str:
    before, after = change.before, change.after
    if change.unit == "ms":
        return f"median {phrases.duration(before)} -> {phrases.duration(after)}"
    if change.unit != "share":
        return f"median {round(before, 1):,g} -> {round(after, 1):,g} {change.unit}"
    parts = [f"{quote(part.value, 60)} {part.before:.0%} -> {part.after:.0%}" for part in change.parts[:_PARTS_SHOWN]]
    shares = ", ".join(parts) or f"{before:.0%} -> {after:.0%}"
    more = f", and {len(change.parts) - len(parts)} more" if len(change.parts) > len(parts) else ""
    return f"{shares} of runs{more}"


def _moment(time: str) -> str:
    return phrases.moment(parse_time(time))


def _period(start: str, end: str) -> str:
    """Write two times, with the date once if it is the same."""
    date = start.partition("T")[0]
    return f"{_moment(start)} to {_moment(end).removeprefix(f'{date} ')}"
