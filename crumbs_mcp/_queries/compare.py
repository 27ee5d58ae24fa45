"""Compares two runs step by step, and says where they diverge."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import Http, HttpServer, Process, Span, Test, UiAction
from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.baseline.alignment import MAX_STEPS, StepPair, ValueChange, align, compared_events
from crumbs_mcp._debugging.baseline.selection import baseline_runs, is_sampled
from crumbs_mcp._debugging.standing.outcomes import outcome_of
from crumbs_mcp._debugging.standing.replies import compare_replies
from crumbs_mcp._debugging.standing.standing import compare_code, run_after_fix
from crumbs_mcp._debugging.standing.wording import change_text, outcome_text, version_text
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._queries.arguments import BundleId, MaxTokens
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.labels import label
from crumbs_mcp._render.layout import LayoutLine, choose
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._render.origins import in_environment
from crumbs_mcp._render.quoting import name, quote, shown
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source

_CHANGES_SHOWN = 6
_NAMES_SHOWN = 3
_MAX_UNFOLDED_STEPS = 6
_LONG_ID = 20
_NEXT_BUDGET_FACTOR = 3
# No single line may take more than these shares of the budget.
_NOTICE_SHARE, _LINE_SHARE, _NAME_SHARE = 0.25, 0.3, 0.08
# Lines get room in this order. Among steps of one priority, the earlier ones do.
_NOTICE, _VERDICT, _DIVERGING_STEP, _CHANGED_STEP, _SAME_STEPS = 300, 200, 90, 60, 40
_OUTCOME, _CODE = 202, 100
_PARTING_BONUS = 5
_PENALTY_PER_LINE = 0.01


@dataclass(frozen=True)
class ComparedStep:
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
    parting: ComparedStep | None
    steps: list[ComparedStep]
    outcome: str | None
    """What differs in how the runs ended, if anything does."""

    def __str__(self) -> str:
        return self.text


@question(
    """Print where two runs part, step by step.

    Without OTHER, ID is compared with its run after the fix, or else with the last passing run of the same operation.
    """
)
def compare_bundles(
    source: Source,
    id: BundleId = "latest",
    other: Annotated[str | None, Argument()] = None,
    *,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
) -> Comparison:
    """Where two runs part, step by step. other defaults to the run after the fix, else the last passing one."""
    budget = Budget.of(max_tokens)
    mine = source.bundle(id)
    after_fix = None if other else run_after_fix(source, mine)
    theirs = source.bundle(other) if other else after_fix or _last_passed(Case(source, mine))
    pairs = align(mine, theirs)
    parting = _parting(pairs)
    step_count = max(len(compared_events(mine)), len(compared_events(theirs)))
    lines = [LayoutLine(budget.share(_NOTICE_SHARE).clip(text), _NOTICE) for text in _notices(mine, theirs)]
    if outcome := _outcome(source, mine, theirs):
        lines.append(LayoutLine(budget.share(_LINE_SHARE).clip(f"Outcome: {outcome}"), _OUTCOME))
    if code := _code_line(mine, theirs, is_after_fix=bool(after_fix)):
        lines.append(LayoutLine(budget.share(_NOTICE_SHARE).clip(code), _CODE))
    lines.append(LayoutLine(budget.share(_LINE_SHARE).clip(_verdict(parting, step_count)), _VERDICT))
    heading = LayoutLine("Step by step (= same, ~ A vs B, - only A, + only B):")
    for text, priority in _step_lines(pairs, parting):
        lines.append(LayoutLine(budget.share(_LINE_SHARE).clip(f"  {text}"), priority, under=heading))
    header = [_title("A", source, mine, budget), _title("B", source, theirs, budget)]
    short_id, other_id = source.short(mine.id), source.short(theirs.id)

    def render(chosen: list[LayoutLine]) -> str:
        was_cut = not set(chosen).issuperset(lines)
        if was_cut and budget.tokens < MAX_TOKENS and len(short_id) <= _LONG_ID:
            tokens = min(MAX_TOKENS, _NEXT_BUDGET_FACTOR * budget.tokens)
            call = phrases.call("compare_bundles", id=short_id, other=other_id, max_tokens=tokens)
        else:
            around = parting.mine.seq if parting and parting.mine else None
            call = phrases.call("get_events", id=short_id, around=around)
        footer = f"Some steps are left out. Next: {call}" if was_cut else f"Next: {call}"
        return "\n".join([*header, *(line.text for line in chosen), footer])

    text = choose(lines, budget, render)
    steps = [_step(pair) for pair in pairs]
    return Comparison(text, mine.id, theirs.id, _step(parting) if parting else None, steps, outcome)


def _last_passed(case: Case) -> Bundle:
    run = Run(case.bundle, case.bundle.head) if case.bundle.head else None
    baseline = baseline_runs(case, run) if run else []
    for other in baseline:
        if other.bundle is not case.bundle:
            return other.bundle
    where = "is among its nearest runs" if run and is_sampled(case, run) else "is recorded"
    raise CrumbsError(
        f"No passing run of the same operation {where}. Name the bundle to compare with as `other`; "
        "list_bundles (`crumbs list`) shows the ids."
    )


def _parting(pairs: list[StepPair]) -> StepPair | None:
    """Return the first step that diverges, or else the first that differs at all."""
    diverging = [pair for pair in pairs if pair.diverges]
    candidates = [pair for pair in diverging if not _differs_only_at_end(pair)] or diverging
    return candidates[0] if candidates else next((pair for pair in pairs if not pair.same), None)


def _differs_only_at_end(pair: StepPair) -> bool:
    """A request's event comes first, but its outcome comes after the steps inside it."""
    same_input = not any(change.is_major and change.path.startswith("input") for change in pair.changes)
    return pair.shared and same_input and isinstance(pair.event, (HttpServer, Span, Test, Process, UiAction))


def _title(side: str, source: Source, bundle: Bundle, budget: Budget) -> str:
    overview = bundle.overview
    when = f" | {phrases.moment(overview.started)}" if bundle.head and bundle.head.timed else ""
    what = budget.share(_NAME_SHARE).clip(name(overview.name or "no events") + in_environment(overview))
    return f"{side}: {overview.status.upper()} {what}{when} | bundle {source.short(bundle.id)[:_LONG_ID]}"


def _notices(mine: Bundle, theirs: Bundle) -> Iterator[str]:
    for side, bundle in (("A", mine), ("B", theirs)):
        yield from (f"{side}: {notice}" for notice in damage_notices(bundle))
        if (count := len(compared_events(bundle))) > MAX_STEPS:
            yield f"{side} has {count} steps, of which the first {MAX_STEPS} are compared."


def _outcome(source: Source, mine: Bundle, theirs: Bundle) -> str | None:
    own, other = mine.head, theirs.head
    if not (own and other and is_operation(own) and is_operation(other)):
        return None
    texts = [outcome_text(outcome_of(run)) for run in (Run(mine, own), Run(theirs, other))]
    if texts[0] != texts[1]:
        return f"A {texts[0]} [A:e{own.seq}] vs B {texts[1]} [B:e{other.seq}]"
    if not (isinstance(own, Http) and isinstance(other, Http)):
        return None
    if changes := compare_replies(own, other, same_key=source.masked_here(mine.id, theirs.id)).changes:
        listed = phrases.listed((change_text(change, "vs") for change in changes), _NAMES_SHOWN)
        return f"the replies differ, A vs B, in {listed} [A:e{own.seq}, B:e{other.seq}]"
    return None


def _code_line(mine: Bundle, theirs: Bundle, *, is_after_fix: bool) -> str:
    sentences = ["B is the same input, run later."] if is_after_fix else []
    if compare_code(mine.overview, theirs.overview):
        own, other = (version_text(bundle.overview.version) for bundle in (mine, theirs))
        sentences.append(f"A ran {own}, and B {'other changes' if own == other else other}.")
    return " ".join(sentences)


def _verdict(parting: StepPair | None, step_count: int) -> str:
    if step_count > MAX_STEPS and not (parting and parting.diverges):
        differ = f" The first to differ is {_pair_text(parting)}" if parting else ""
        return f"They do not part within the first {MAX_STEPS} steps.{differ}"
    if not parting:
        return "They do not part: the steps and their values are the same, ids and times aside."
    if not parting.shared:
        return f"They part where only {'A' if parting.mine else 'B'} has {_pair_text(parting)}"
    if parting.diverges:
        return f"They part at {_pair_text(parting)}"
    return f"The steps are the same. The first to differ is {_pair_text(parting)}"


def _step_lines(pairs: list[StepPair], parting: StepPair | None) -> Iterator[tuple[str, float]]:
    """Yield lines with their priority. Steps that are the same, and repeats of one that differs, share a line."""
    penalty = 0.0
    for sign, grouped in groupby(pairs, _sign):
        stretch = list(grouped)
        if sign == "=":
            yield _same_steps_text(stretch), _SAME_STEPS
            continue
        for group in _folded(stretch):
            penalty += _PENALTY_PER_LINE
            priority = _DIVERGING_STEP if group[0].diverges else _CHANGED_STEP
            if parting in group:
                priority += _PARTING_BONUS
            repeats = f" (and {len(group) - 1} more like it)" if len(group) > 1 else ""
            yield f"{sign} {_pair_text(group[0])}{repeats}", priority - penalty


def _folded(stretch: list[StepPair]) -> list[list[StepPair]]:
    if len(stretch) <= _MAX_UNFOLDED_STEPS:
        return [[pair] for pair in stretch]
    return groups(stretch, lambda pair: (label(pair.event), pair.event.failed, pair.diverges))


def _sign(pair: StepPair) -> str:
    if pair.shared:
        return "=" if pair.same else "~"
    return "-" if pair.mine else "+"


def _same_steps_text(pairs: list[StepPair]) -> str:
    names = list(dict.fromkeys(label(pair.event) for pair in pairs))
    more = ", …" if len(names) > _NAMES_SHOWN else ""
    return f"= {phrases.count(len(pairs), 'step')}: {', '.join(names[:_NAMES_SHOWN])}{more}"


def _pair_text(pair: StepPair) -> str:
    cited = ", ".join(f"{side}:e{event.seq}" for side, event in (("A", pair.mine), ("B", pair.theirs)) if event)
    if not pair.changes:
        return f"{describe(pair.event)} [{cited}]"
    changes = sorted(pair.changes, key=lambda change: not change.is_major)
    listed = "; ".join(map(_change_text, changes[:_CHANGES_SHOWN]))
    text = f"{label(pair.event)} [{cited}]: {quote(listed, 900)}"
    if len(changes) > _CHANGES_SHOWN:
        at_least = "at least " if pair.has_more_changes else ""
        text += f" and {at_least}{len(changes) - _CHANGES_SHOWN} more"
    return text


def _change_text(change: ValueChange) -> str:
    return f"{change.path[:100]}: {shown(change.mine, 80)} vs {shown(change.theirs, 80)}"


def _step(pair: StepPair) -> ComparedStep:
    seq, other_seq = (event.seq if event else None for event in (pair.mine, pair.theirs))
    return ComparedStep(pair.event.kind, pair.event.name, seq, other_seq, list(map(_change_text, pair.changes)))
