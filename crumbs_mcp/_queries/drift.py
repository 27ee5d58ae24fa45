"""What changed in behaviour, how surely, and since when."""

from dataclasses import dataclass, replace
from typing import Annotated

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Facet, Filter
from crumbs_mcp._drift import wording
from crumbs_mcp._drift.changes import DriftChange, report_change
from crumbs_mcp._drift.deploys import DriftDeploy, deploy_at_onset, deploys_during
from crumbs_mcp._drift.ranking import RankedChange, concerns_service, rank
from crumbs_mcp._drift.shifts import find_shifts
from crumbs_mcp._drift.windows import ENOUGH_RUNS, Sampler, Selector, Window, environments_by_runs, window_of
from crumbs_mcp._queries.arguments import MaxTokens, text_argument, time_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.layout import LayoutLine, choose
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

DEFAULT_ALPHA = 0.05
_MAX_CHANGES, _MAX_CHANGES_IN_TEXT = 200, 100

# The first change gets room first, then the windows and the notes, then each further change with its details.
_FIRST_CHANGE, _WINDOWS, _NOTE, _FURTHER_CHANGE = 100, 90, 80, 70
_MAX_SHARE_OF_TITLE, _MAX_SHARE_OF_CHANGE = 0.15, 0.4


@dataclass(frozen=True)
class Drift:
    """`verdict` is `drift`, `no_drift` or `too_few_runs`. `changes` are in rank order."""

    text: str
    verdict: str
    changes: list[DriftChange]
    baseline: Window
    recent: Window
    deploys: list[DriftDeploy]
    alpha: float
    notes: list[str]
    environment: str | None = None
    """The one whose runs were compared, if it was named or the store has several."""

    def __str__(self) -> str:
        return self.text


@question(
    """Say what changed in behaviour, how surely, and since when.

    A WINDOW is START..END, an age such as 2h, tag:NAME or release:NAME. Exits with 1 if there is drift.
    """,
    exits_with_1=lambda drift: bool(drift.changes),
)
def get_drift(
    source: Source,
    *,
    agent: Annotated[str | None, Argument("Only this agent's runs.")] = None,
    service: Annotated[str | None, Argument("Only this service, and those that it calls.")] = None,
    environment: Annotated[str | None, Argument("The environment. Default: the one with the most runs.")] = None,
    baseline: Annotated[
        str | None, Argument("The runs to compare with. Default: those before the recent ones.", metavar="WINDOW")
    ] = None,
    recent: Annotated[
        str | None, Argument("The runs in question. Default: the newest 50, or all after --baseline.", metavar="WINDOW")
    ] = None,
    alpha: Annotated[float, Argument("The accepted chance of a false alarm.", in_tool=False)] = DEFAULT_ALPHA,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
) -> Drift:
    """What changed in an agent's or service's behaviour, how surely, and since when. baseline, recent: START..END,
    age, tag:NAME or release:NAME; by default the newest 50 runs against the 200 before."""
    budget = Budget.of(max_tokens)
    if not isinstance(alpha, int | float) or not 0 < alpha < 1:
        raise CrumbsError("alpha is the chance of a false alarm: a number between 0 and 1, such as 0.05.")
    selectors = _window_argument(baseline, "baseline"), _window_argument(recent, "recent")
    chosen = Filter(agent=text_argument(agent, "agent"), service=text_argument(service, "service"))
    if not source.reader.latest():
        empty = window_of([])
        return Drift(budget.clip(source.nothing_recorded()), "too_few_runs", [], empty, empty, [], alpha, [])
    _require_recorded(source, "agent", Filter(agent=chosen.agent))
    _require_recorded(source, "service", Filter(service=chosen.service))
    environment = text_argument(environment, "environment")
    _require_recorded(source, "environment", Filter(environment=environment))
    for selector in filter(None, selectors):
        _require_recorded(source, "tag", Filter(tag=selector.tag))
        _require_recorded(source, "release", Filter(release=selector.release))

    others: list[str] = []
    if not environment and (found := environments_by_runs(source, chosen, [one for one in selectors if one])):
        environment, *others = found
    chosen = replace(chosen, environment=environment)
    sampler = Sampler(source, chosen)
    populations = sampler.populations(*selectors)
    old, new = [each.baseline for each in populations], [each.recent for each in populations]
    shifts = find_shifts(populations, alpha)
    ranked = rank(shifts.found, [run for sample in new for run in sample.runs])
    if chosen.service:
        ranked = [change for change in ranked if concerns_service(change, chosen.service)]
    changes = [report_change(change, wording.feature_name(change)) for change in ranked[:_MAX_CHANGES]]
    deploys = deploys_during(source, [run for sample in old + new for run in sample.runs])
    windows = {"baseline": window_of(old), "recent": window_of(new)}
    notes = wording.coverage_notes(windows, populations, shifts.comparable_runs, sampler)
    if environment and others:
        unchecked = phrases.some_names(others)
        notes.insert(0, f"Only environment {name(environment, 40)} was checked. Name another to check it: {unchecked}.")
    if changes:
        verdict, title = "drift", f"DRIFT: {phrases.count(len(ranked), 'change')}"
    elif max(shifts.comparable_runs, default=0) >= ENOUGH_RUNS:
        verdict, title = "no_drift", f"No drift at alpha {alpha:g}"
    else:
        verdict, title = "too_few_runs", "Too few runs to tell"
        notes.insert(0, wording.too_few_runs_note(windows, source.place, source.reader.totals(chosen)))
    drift = Drift("", verdict, changes, windows["baseline"], windows["recent"], deploys, alpha, notes, environment)
    return replace(drift, text=_text(source, drift, ranked, title, chosen.agent or chosen.service, budget))


def _window_argument(text: str | None, argument: str) -> Selector | None:
    text = (text_argument(text, argument) or "").strip()
    if not text:
        return None
    kind, _, label = text.partition(":")
    if kind in ("tag", "release") and label:
        return Selector(tag=label.strip()) if kind == "tag" else Selector(release=label.strip())
    start, dots, end = (part.strip() for part in text.partition(".."))
    if not dots and start.count("-") == 2 and len(start) == len("2026-03-02"):
        end = start  # a date alone is that day
    try:
        since = time_argument(start, argument)
        until = time_argument("" if end == "now" else end, argument, end_of_day=True)
    except CrumbsError:
        raise CrumbsError(
            f"{argument} must be START..END (times, dates or ages), an age such as 2h, tag:NAME or release:NAME; "
            f"not {quote(text, 60)}."
        ) from None
    if since is not None and until is not None and since > until:
        raise CrumbsError(f"{argument} ends before it starts: {quote(text, 60)}. Put the earlier first, as in 7d..1d.")
    return Selector(since=since, until=until)


def _require_recorded(source: Source, facet: Facet, only: Filter) -> None:
    given = getattr(only, facet)
    if given and not source.entries(only, limit=1):
        known = phrases.some_names(source.known(facet, phrases.NAMES_SHOWN + 1))
        raise CrumbsError(f"No run in {source.place} has the {facet} {quote(given, 60)}. Recorded {facet}s: {known}.")


def _text(
    source: Source, drift: Drift, ranked: list[RankedChange], title: str, owner: str | None, budget: Budget
) -> str:
    owners = {change.agent or change.service for change in drift.changes}
    if not owner and len(owners) == 1:
        [owner] = owners
    title = budget.share(_MAX_SHARE_OF_TITLE).clip(f"{title} | {name(owner, 60)}" if owner else title)
    lines = [LayoutLine(wording.windows_line({"baseline": drift.baseline, "recent": drift.recent}), _WINDOWS)]
    lines += [LayoutLine(note, _NOTE) for note in drift.notes]
    changes = drift.changes[:_MAX_CHANGES_IN_TEXT]
    examples = [
        run for change in changes for run in (*change.bundles[: wording.EXAMPLES_SHOWN], change.baseline_bundle)
    ]
    source.shorten({each.id for each in (*examples, *drift.deploys) if each})  # in one call, for `details`
    sampled = drift.baseline.sampled or drift.recent.sampled
    headlines = []
    for index, change in enumerate(changes):
        priority = _FIRST_CHANGE if index == 0 else _FURTHER_CHANGE - index
        text = f"{index + 1}. {wording.headline(change, ranked[index], with_owner=owners != {owner})}"
        headline = LayoutLine(budget.share(_MAX_SHARE_OF_CHANGE).clip(text), priority)
        details = wording.details(source, change, deploy_at_onset(change, drift.deploys), sampled=sampled)
        headlines.append(headline)
        lines += [headline, LayoutLine(f"   {details}", priority, under=headline)]

    def render(shown: list[LayoutLine]) -> str:
        footer = []
        if left_out := len(ranked) - sum(headline in shown for headline in headlines):
            footer.append(f"{left_out} more: raise max_tokens, or use `crumbs drift --json`.")
        if changes and changes[0].bundles:
            first = changes[0].bundles[0]
            footer.append(f"Next: {phrases.call('get_events', id=source.short(first.id), around=first.seq)}")
        return "\n".join([title, *(line.text for line in shown), *footer])

    return choose(lines, budget, render)
