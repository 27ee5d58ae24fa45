"""Where two runs part."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._debugging.baseline.alignment import MAX_STEPS, Change, Pair, align, is_stark, steps
from crumbs_mcp._debugging.baseline.peers import is_sample, peers
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._queries.arguments import BundleId, MaxTokens
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.labels import label
from crumbs_mcp._render.layout import Line, choose
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._render.quoting import name, quote, shown
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source

_CHANGES_SHOWN = 6
_UNFOLDED = 6


@dataclass(frozen=True)
class Step:
    """`seq` is None for a step that only the other run has, and `other_seq` for one that only this run has.

    `differences` are the values that differ in a shared step, each as `place: here vs there`.
    """

    kind: str
    name: str
    seq: int | None
    other_seq: int | None
    differences: list[str]


@dataclass(frozen=True)
class Comparison:
    """`steps` are all of them, also where `text` had no room. `parting` is None if the runs do not differ."""

    text: str
    id: str
    other: str
    parting: Step | None
    steps: list[Step]

    def __str__(self) -> str:
        return self.text


@question(
    """Print where two runs part, step by step.

    Without OTHER, ID is compared with the last passing run of the same operation.
    """
)
def compare_bundles(
    source: Source,
    id: BundleId = "latest",
    other: Annotated[str | None, Argument()] = None,
    *,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
) -> Comparison:
    """Where two runs part, step by step. other defaults to the last passing run of the same operation."""
    budget = Budget.of(max_tokens)
    mine = source.bundle(id)
    theirs = source.bundle(other) if other else _last_passed(Case(source, mine))
    pairs = align(mine, theirs)
    parting = _parting(pairs)
    lines = [Line(budget.share(0.25).clip(text), 300) for text in _notices(mine, theirs)]
    lines.append(Line(budget.share(0.3).clip(_verdict(parting, max(len(steps(mine)), len(steps(theirs))))), 200))
    heading = Line("Step by step (= same, ~ A vs B, - only A, + only B):")
    for text, priority in _folded(pairs, parting):
        lines.append(Line(budget.share(0.3).clip(f"  {text}"), priority, (), heading))
    header = [_title(side, source, bundle, budget) for side, bundle in (("A", mine), ("B", theirs))]
    short, around = source.short(mine.id), parting and parting.mine and parting.mine.seq
    more = {"id": short, "other": source.short(theirs.id), "max_tokens": min(MAX_TOKENS, 3 * budget.tokens)}

    def render(chosen: list[Line]) -> str:
        cut = not set(chosen).issuperset(lines)
        wider = cut and budget.tokens < MAX_TOKENS and len(short) <= 20
        call = phrases.call("compare_bundles", **more) if wider else phrases.call("get_events", id=short, around=around)
        return "\n".join([*header, *(line.text for line in chosen), f"{'Some steps are left out. ' * cut}Next: {call}"])

    text = choose(lines, budget, render)
    return Comparison(text, mine.id, theirs.id, _step(parting) if parting else None, [_step(pair) for pair in pairs])


def _last_passed(case: Case) -> Bundle:
    head = case.bundle.head
    passed = peers(case, Run(case.bundle, head)) if head else []
    found = [peer.bundle for peer in passed if peer.bundle is not case.bundle]
    if not found:
        where = "is among its nearest runs" if head and is_sample(case, Run(case.bundle, head)) else "is recorded"
        raise CrumbsError(
            f"No passing run of the same operation {where}. Name the bundle to compare with as `other`; "
            "list_bundles (`crumbs list`) shows the ids."
        )
    return found[0]


def _parting(pairs: list[Pair]) -> Pair | None:
    """A request's own outcome comes last, although its event is the first."""
    inner = [pair for pair in pairs if not (pair.mine and pair.theirs and _encloses(pair))]
    stark = (pair for pair in [*inner, *pairs] if pair.parts)
    return next(stark, None) or next((pair for pair in pairs if not pair.same), None)


def _encloses(pair: Pair) -> bool:
    asked_alike = not any(is_stark(change) and change[0].startswith("input") for change in pair.changes)
    return asked_alike and _event(pair).kind in ("http.server", "span", "test", "process", "ui.action")


def _title(side: str, source: Source, bundle: Bundle, budget: Budget) -> str:
    overview = bundle.overview
    when = f" | {phrases.moment(overview.started)}" if bundle.head and bundle.head.timed else ""
    what = budget.share(0.08).clip(name(overview.name or "no events"))
    return f"{side}: {overview.status.upper()} {what}{when} | bundle {source.short(bundle.id)[:20]}"


def _notices(mine: Bundle, theirs: Bundle) -> Iterator[str]:
    for side, bundle in (("A", mine), ("B", theirs)):
        yield from (f"{side}: {notice}" for notice in damage_notices(bundle))
        if (count := len(steps(bundle))) > MAX_STEPS:
            yield f"{side} has {count} steps, of which the first {MAX_STEPS} are compared."


def _verdict(parting: Pair | None, length: int) -> str:
    if length > MAX_STEPS and not (parting and parting.parts):
        differ = f" The first to differ is {_told(parting)}" if parting else ""
        return f"They do not part within the first {MAX_STEPS} steps.{differ}"
    if not parting:
        return "They do not part: the steps and their values are the same, ids and times aside."
    if not (parting.mine and parting.theirs):
        return f"They part where only {'A' if parting.mine else 'B'} has {_told(parting)}"
    return f"{'They part at' if parting.parts else 'The steps are the same. The first to differ is'} {_told(parting)}"


def _folded(pairs: list[Pair], parting: Pair | None) -> Iterator[tuple[str, float]]:
    """Lines with their priority. Steps that are the same, and repeats of one that differs, are counted."""
    priority = 90.0
    for sign, stretch in groupby(pairs, _sign):
        alike = list(stretch)
        if sign == "=":
            names = list(dict.fromkeys(label(_event(pair)) for pair in alike))
            listed = ", ".join(names[:3]) + (", …" if names[3:] else "")
            yield f"= {phrases.count(len(alike), 'step')}: {listed}", 40
            continue
        for group in groups(alike, _likeness) if len(alike) > _UNFOLDED else [[pair] for pair in alike]:
            priority -= 0.01
            repeats = f" (and {len(group) - 1} more like it)" if group[1:] else ""
            yield f"{sign} {_told(group[0])}{repeats}", priority - 30 * (not group[0].parts) + 5 * (parting in group)


def _likeness(pair: Pair) -> object:
    return label(_event(pair)), _event(pair).failed, pair.parts


def _sign(pair: Pair) -> str:
    return "=" if pair.same else "-" if not pair.theirs else "+" if not pair.mine else "~"


def _told(pair: Pair) -> str:
    places = [f"{side}:e{event.seq}" for side, event in (("A", pair.mine), ("B", pair.theirs)) if event]
    if not pair.changes:
        return f"{describe(_event(pair))} [{', '.join(places)}]"
    changes = sorted(pair.changes, key=lambda change: not is_stark(change))
    listed = "; ".join(map(_change, changes[:_CHANGES_SHOWN]))
    rest = (
        f" and {'at least ' if pair.cut else ''}{len(changes) - _CHANGES_SHOWN} more"
        if changes[_CHANGES_SHOWN:]
        else ""
    )
    return f"{label(_event(pair))} [{', '.join(places)}]: {quote(listed, 900)}{rest}"


def _change(change: Change) -> str:
    path, mine, theirs = change
    return f"{path[:100]}: {shown(mine, 80)} vs {shown(theirs, 80)}"


def _step(pair: Pair) -> Step:
    seqs = [event.seq if event else None for event in (pair.mine, pair.theirs)]
    return Step(_event(pair).kind, _event(pair).name, seqs[0], seqs[1], [_change(change) for change in pair.changes])


def _event(pair: Pair) -> Event:
    event = pair.mine or pair.theirs
    assert event
    return event
