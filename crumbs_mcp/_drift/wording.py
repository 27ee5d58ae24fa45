"""A change in words."""

from collections.abc import Callable

from crumbs_core.model.times import parse_time
from crumbs_mcp._drift.changes import Change, Example
from crumbs_mcp._drift.ranking import Ranked
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote

_PARTS_SHOWN = 6


def headline(change: Change, ranked: Ranked, with_owner: bool) -> str:
    """What changed, from what to what, and how surely."""
    feature = ranked.lead.feature
    subject = name(feature.subject)
    if feature.signal == "transit":
        subject += f" to {name(feature.scope.service or '?', 60)}"
    elif feature.subject in ("the run", "model calls"):
        subject = feature.subject
    what = ranked.lead.signal.label.format(subject)
    if change.operation and change.operation != feature.subject:
        what += f" in {name(change.operation)}"
    if with_owner and (owner := change.agent or change.service):
        what = f"{name(owner, 60)}: {what}"
    sizes = [f"{quote(p.value, 60)} {_span(p.before, p.after, 'share')}" for p in change.parts[:_PARTS_SHOWN]]
    size = ", ".join(sizes) or _span(change.before, change.after, change.unit)
    size += " of runs" if change.unit == "share" else ""
    size += f", and {len(change.parts) - len(sizes)} more" if len(change.parts) > len(sizes) else ""
    certainty = "p<1e-9" if change.p < 1e-9 else f"p={change.p:.1g}"
    inherited = f"; probably inherited from {name(change.inherited_from, 60)}" if change.inherited_from else ""
    return f"{what}: {size} ({change.baseline_runs} and {change.recent_runs} runs, {certainty}){inherited}"


def details(change: Change, short: Callable[[str], str], sampled: bool) -> str:
    """Since when, and which runs to look at."""

    def cite(example: Example) -> str:
        return phrases.cite([example.seq], short(example.id)) if example.seq else f"[{short(example.id)}]"

    text = f"Since {when(change.since)}" if change.since else "The runs have no times"
    if change.onset_range and len(set(map(when, change.onset_range))) > 1:
        text += f" (it began within {period(*change.onset_range)})"
    text += f". First affected{' in the sample' if sampled else ''}: {' '.join(map(cite, change.bundles[:3]))}"
    return text + (f"; before: {cite(change.baseline_bundle)}" if change.baseline_bundle else "")


def when(time: str) -> str:
    return phrases.moment(parse_time(time))


def period(start: str, end: str) -> str:
    """Two times, with the date once if it is the same."""
    return f"{when(start)} to {when(end).removeprefix(start[:10] + ' ')}"


def _span(before: float, after: float, unit: str) -> str:
    if unit == "share":
        return f"{before:.0%} -> {after:.0%}"
    if unit == "ms":
        return f"median {phrases.duration(before)} -> {phrases.duration(after)}"
    return f"median {round(before, 1):,g} -> {round(after, 1):,g} {unit}"
