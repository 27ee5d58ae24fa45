"""What changed in behaviour, how surely, and since when."""

from dataclasses import dataclass
from typing import Annotated

from crumbs_core.errors import CrumbsError
from crumbs_core.model.keys import deploy_key
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import Facet, Filter
from crumbs_mcp._drift import wording
from crumbs_mcp._drift.changes import Change, describe
from crumbs_mcp._drift.contrast import contrast
from crumbs_mcp._drift.profile import Profile
from crumbs_mcp._drift.ranking import Ranked, rank
from crumbs_mcp._drift.windows import Population, Sample, Sampler, Selector, unknown
from crumbs_mcp._queries.arguments import MaxTokens, text_argument, time_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.layout import LayoutLine, choose
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

DEFAULT_ALPHA = 0.05
ENOUGH_RUNS = 20
"""With fewer in a window, a fall from 90% to 60% of runs is missed about as often as it is found."""
_MOST_CHANGES, _MOST_DEPLOYS, _CHANGES_WORDED = 200, 50, 100
_OWNERS_NAMED = 12


@dataclass(frozen=True)
class Window:
    """The runs that were compared. If `sampled`, they were drawn from `bundles`."""

    runs: int
    bundles: int
    sampled: bool
    start: str | None
    end: str | None


@dataclass(frozen=True)
class Deploy:
    """A deploy of one of the services, within the time that the windows span."""

    time: str
    service: str | None
    release: str | None
    commit: str | None
    id: str
    seq: int


@dataclass(frozen=True)
class Drift:
    """`verdict` is `drift`, `no_drift` or `too_few_runs`. `changes` are in rank order."""

    text: str
    verdict: str
    changes: list[Change]
    baseline: Window
    recent: Window
    deploys: list[Deploy]
    alpha: float
    notes: list[str]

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
        empty = _window([])
        return Drift(budget.clip(source.nothing_recorded()), "too_few_runs", [], empty, empty, [], alpha, [])
    named: dict[Facet, Filter] = {"agent": Filter(agent=chosen.agent), "service": Filter(service=chosen.service)}
    for what, only in named.items():
        if not source.entries(only, limit=1):
            raise unknown(what, getattr(chosen, what), source.known(what, phrases.NAMES_SHOWN + 1), source)

    sampler = Sampler(source, chosen)
    populations = sampler.samples(*selectors)
    old, new = [one.baseline for one in populations], [one.recent for one in populations]
    found = contrast(populations, alpha)
    recent_runs = [run for sample in new for run in sample.runs]
    ranked = [change for change in rank(found.differences, recent_runs) if _concerns(change, chosen.service)]
    changes = [describe(change) for change in ranked[:_MOST_CHANGES]]
    windows = {"baseline": _window(old), "recent": _window(new)}
    deploys = _deploys(source, [run for sample in old + new for run in sample.runs])
    sampled = any(window.sampled for window in windows.values())
    notes = [f"The {key} window was sampled: {w.runs} of {w.bundles} runs." for key, w in windows.items() if w.sampled]
    notes += _own_windows(populations, found.comparable)
    if sampler.unchecked:
        notes.append(f"Not checked: {sampler.unchecked} more agents and services. Name one to check it.")
    left_out = "Left out of the sample" if sampled else "Left out"
    notes += [f"{left_out}: {phrases.count(number, 'run')} {why}." for why, number in sampler.left_out.items()]

    if changes:
        verdict, opening = "drift", f"DRIFT: {phrases.count(len(ranked), 'change')}"
    elif max(found.comparable, default=0) >= ENOUGH_RUNS:
        verdict, opening = "no_drift", f"No drift at alpha {alpha:g}"
    else:
        verdict, opening = "too_few_runs", "Too few runs to tell"
        notes.insert(0, _what_exists(source, chosen, windows))
    owners = {change.agent or change.service for change in changes}
    owner = chosen.agent or chosen.service or (next(iter(owners)) if len(owners) == 1 else None)
    head = budget.share(0.15).clip(f"{opening} | {name(owner, 60)}" if owner else opening)
    with_owner = owners != {owner}
    lines = [
        LayoutLine("; ".join(map(_window_text, windows.items())), 79.2),
        *(LayoutLine(note, 79.1) for note in notes),
    ]
    titles = []
    for number, (change, parts) in enumerate(zip(changes[:_CHANGES_WORDED], ranked, strict=False), 1):
        title = budget.share(0.4).clip(f"{number}. {wording.headline(change, parts, with_owner)}")
        titles.append(LayoutLine(title, 100 if number == 1 else 80 - number))
        detail = f"   {wording.details(change, source.short, sampled)}{_deploy_text(source, change, deploys)}"
        lines += [titles[-1], LayoutLine(detail, 99 if number == 1 else 79.5 - number, under=titles[-1])]

    def render(shown: list[LayoutLine]) -> str:
        cut = len(ranked) - sum(title in shown for title in titles)
        more = [f"{cut} more: raise max_tokens, or use `crumbs drift --json`."] if cut else []
        first = changes[0].bundles[0] if changes and changes[0].bundles else None
        step = [f"Next: {phrases.call('get_events', id=source.short(first.id), around=first.seq)}"] if first else []
        return "\n".join([head, *(line.text for line in shown), *more, *step])

    text = choose(lines, budget, render)
    return Drift(text, verdict, changes, windows["baseline"], windows["recent"], deploys, alpha, notes)


def _window_argument(text: str | None, argument: str) -> Selector | None:
    if not (text := (text_argument(text, argument) or "").strip()):
        return None
    kind, _, label = text.partition(":")
    if kind in ("tag", "release") and (label := label.strip()):
        return Selector(tag=label) if kind == "tag" else Selector(release=label)
    start, dots, end = (part.strip() for part in text.partition(".."))
    is_date = not dots and start.count("-") == 2 and len(start) == 10
    try:
        since = time_argument(start, argument)
        until = time_argument(start if is_date else "" if end == "now" else end, argument, end_of_day=True)
    except CrumbsError:
        raise CrumbsError(
            f"{argument} must be START..END (times, dates or ages), an age such as 2h, tag:NAME or release:NAME; "
            f"not {quote(text, 60)}."
        ) from None
    if since is not None and until is not None and since > until:
        raise CrumbsError(f"{argument} ends before it starts: {quote(text, 60)}. Put the earlier first, as in 7d..1d.")
    return Selector(since=since, until=until)


def _concerns(change: Ranked, service: str | None) -> bool:
    """A service's changes are its own and those of the services that it calls."""
    feature = change.lead.feature
    if service in (None, change.service, feature.scope.service):
        return True
    return any(
        caller.service == service
        for run in change.lead.affected
        for scope in run.callers
        if scope.service == feature.scope.service
        for caller in run.above(scope)
    )


def _window(samples: list[Sample]) -> Window:
    runs = {run.id: run for sample in samples for run in sample.runs}.values()
    times = [format_time(run.started) for run in runs if run.started is not None]
    drawn_from = [sample.bundles for sample in samples if sample.sampled]
    bundles, sampled = sum(drawn_from) or len(runs), bool(drawn_from)
    return Window(len(runs), bundles, sampled, min(times, default=None), max(times, default=None))


def _own_windows(populations: list[Population], comparable: list[int]) -> list[str]:
    """Return a note on the windows of each agent and service, if there are several."""
    if len(populations) < 2:
        return []
    parts = [
        f"{name(one.owner or 'unnamed', 60)} {len(one.baseline.runs)} and {len(one.recent.runs)} runs"
        + (" (too few to rule a change out)" if size < ENOUGH_RUNS else "")
        for one, size in zip(populations, comparable, strict=True)
    ]
    more = f", and {len(parts) - _OWNERS_NAMED} more" if len(parts) > _OWNERS_NAMED else ""
    return [f"Each agent and service has its own windows: {', '.join(parts[:_OWNERS_NAMED])}{more}."]


def _window_text(named: tuple[str, Window]) -> str:
    title, window = named
    period = f", {wording.period(window.start, window.end)}" if window.start and window.end else ""
    return f"{title}: {phrases.count(window.runs, 'run')}{period}"


def _what_exists(source: Source, chosen: Filter, windows: dict[str, Window]) -> str:
    empty = [title for title, window in windows.items() if not window.runs]
    text = f"No run is in the {' or '.join(empty)} window. " if empty else ""
    text += f"Each window needs about {ENOUGH_RUNS} runs of the same agent or operation. "
    by_status, oldest, newest = source.reader.totals(chosen)
    number, period = sum(by_status.values()), ""
    if oldest is not None and newest is not None:
        period = f", from {wording.period(format_time(oldest), format_time(newest))}"
    return f"{text}{source.place} has {phrases.count(number, 'matching bundle')}{period}."


def _deploys(source: Source, runs: list[Profile]) -> list[Deploy]:
    times = [run.started for run in runs if run.started is not None]
    deploys = []
    for service in {scope.service for run in runs for scope in run.scopes} if times else ():
        for found in source.references(
            deploy_key(service), after=min(times), before=max(times) + 1, limit=_MOST_DEPLOYS
        ):
            if (bundle := source.other(found.bundle)) and (event := bundle.by_seq.get(found.seq)):
                release, commit = event.text("release") or None, event.text("commit") or None
                deploys.append(Deploy(format_time(found.ts), service, release, commit, found.bundle, found.seq))
    return sorted(deploys, key=lambda deploy: (deploy.time, deploy.id, deploy.seq))


def _deploy_text(source: Source, change: Change, deploys: list[Deploy]) -> str:
    start, end = change.onset_range or ("", "")
    for deploy in reversed(deploys):
        if deploy.service == change.service and start <= deploy.time <= end:
            version = name(deploy.release or (deploy.commit or "?")[:7], 60)
            return f". Deploy {version} falls in that time {phrases.cite([deploy.seq], source.short(deploy.id))}"
    return ""
