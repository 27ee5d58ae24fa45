"""A bundle or a session in order, as steps."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import Filter
from crumbs_mcp._coding_agents.replay.wording import PlanItem, coding_steps, plan_items, plan_lines
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._queries.arguments import BundleId, Cursor, Everything, MaxTokens, bad_cursor, text_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._queries.filters import nothing_matches
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._render.quoting import name
from crumbs_mcp._render.steps import StepDraft, draft_steps, fold_repeats, mark_dead_time
from crumbs_mcp._runs.conversation import is_coding_run
from crumbs_mcp._runs.writes import executions
from crumbs_mcp._source import Source

_DEEPEST = 6
_TOKENS_FOR_PLAN = 500
_SHORTEST_DURATION_MS = 1
_SHORTEST_CODING_DURATION_MS = 10_000
_CITED_ONE_BY_ONE = 2


@dataclass(frozen=True)
class Step:
    """One line of a replay. Its times are None where the source has none."""

    number: int
    id: str
    """The bundle that `seqs` are in."""
    seqs: list[int]
    kind: str
    """That of its first event."""
    act: str | None
    """In a coding run, what the step amounts to, such as `looked`, `edited` or `dead end`."""
    status: str | None
    """`open` for work that has not finished."""
    fate: str | None
    """What became of an edit: `kept`, `partly kept`, `replaced` or `undone`."""
    text: str
    details: list[str]
    depth: int
    started: str | None
    offset_ms: float | None
    """From the start of the bundle, or of the session's first bundle."""
    duration_ms: float | None
    """For a repeated step, of all its repeats together."""
    gap_ms: float
    """The dead time before it."""
    repeats: int
    cycle: int
    """How many steps take turns in the repeat that it is part of."""
    other_bundles: list[str]
    """Where else in the session its repeats are."""


@dataclass(frozen=True)
class Replay:
    """A page of `total` steps. `id` is None for a session. Iterating gives `steps`."""

    text: str
    id: str | None
    session: str | None
    steps: list[Step]
    total: int
    plan: list[PlanItem]
    cursor: str | None
    problems: list[str]

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __str__(self) -> str:
        return self.text


@question("Print a run step by step, with dead time and repeats folded.")
def get_replay(
    source: Source,
    id: BundleId = "latest",
    *,
    session: Annotated[str | None, Argument("All bundles of a session, in place of ID.")] = None,
    cursor: Cursor = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
    everything: Everything = False,
) -> Replay:
    """A bundle, or a whole session, in order: timed steps with dead time and repeats folded. For a coding agent's run
    also its plan, dead ends, and which edits survived.

    A cursor is `s12`, the step to go on from.
    """
    budget, session = Budget.of(max_tokens), text_argument(session, "session")
    start = _start_of(cursor)
    if session and id not in (None, "", "latest"):
        raise CrumbsError("Give either id or session, not both.")
    bundles = _session(source, session) if session else [source.bundle(id)]
    trails = {bundle: Trail(bundle) for bundle in bundles if is_coding_run(bundle)}
    each = [coding_steps(trails[bundle]) if bundle in trails else draft_steps(bundle) for bundle in bundles]
    drafts = list(heapq.merge(*each, key=lambda draft: draft.first.ts))
    mark_dead_time(drafts)
    drafts = fold_repeats(drafts)
    if start and start >= len(drafts):
        raise CrumbsError(f"This replay has only {phrases.count(len(drafts), 'step')}. Leave the cursor out.")
    plan = plan_items(trails[bundles[0]]) if bundles[0] in trails else []
    page = _ReplayPage(source, bundles, session, drafts, start)
    shown, text = page.whole(plan) if everything else page.fitted(plan, budget)
    steps = [page.step(number) for number in range(start, start + shown)]
    bundle_id, session = (None, session) if session else (bundles[0].id, bundles[0].overview.session)
    return Replay(text, bundle_id, session, steps, len(drafts), plan, page.cursor(shown), page.problems)


def _start_of(cursor: str | None) -> int:
    if not cursor:
        return 0
    number = re.fullmatch(r"s([1-9][0-9]{0,9})", cursor.strip())
    if not number:
        raise bad_cursor(cursor)
    return int(number[1]) - 1


def _session(source: Source, session: str) -> list[Bundle]:
    """A coding run's session is named after its bundle, so a bundle's id stands for the session that it is in."""
    entries = source.entries(Filter(session=session))
    if not entries:
        try:
            named = source.bundle(session).overview.session
        except CrumbsError:
            named = None
        entries = source.entries(Filter(session=named)) if named else []
    if bundles := source.others([entry.id for entry in reversed(entries)]):
        return list(bundles.values())
    raise CrumbsError(nothing_matches(source, Filter(session=session)))


class _ReplayPage:
    """Numbers and words the steps from `start` on."""

    def __init__(
        self, source: Source, bundles: list[Bundle], session: str | None, drafts: list[StepDraft], start: int
    ) -> None:
        self._bundles, self._session, self._drafts, self._start = bundles, session, drafts, start
        # Offsets count from the bundle's start, as they do in the state and in the viewer.
        timed = any(draft.first.timed for draft in drafts)
        self._origin = min(bundle.overview.started for bundle in bundles) if timed else None
        self._short_ids = source.shorten([bundle.id for bundle in bundles])
        self._short = self._short_ids[bundles[0].id]
        self.problems = [notice for bundle in bundles for notice in damage_notices(bundle)]

    def cursor(self, shown: int) -> str | None:
        return f"s{self._start + shown + 1}" if self._start + shown < len(self._drafts) else None

    def step(self, place: int) -> Step:
        draft = self._drafts[place]
        first, every = draft.first, [draft, *draft.repeats]
        timed = first.timed and self._origin is not None
        lasts = timed and (first.duration_ms is not None or draft.end > first.ts)
        details = list(draft.details)
        if every[-1].text != draft.text:
            details.append(f"the last: {every[-1].text}")
        return Step(
            number=place + 1,
            id=draft.bundle,
            seqs=[event.seq for one in every if one.bundle == draft.bundle for event in one.events],
            kind=first.kind,
            act=draft.act,
            status=draft.status,
            fate=draft.fate,
            text=draft.text,
            details=details,
            depth=draft.depth,
            started=format_time(first.ts) if timed else None,
            offset_ms=round((first.ts - (self._origin or 0)) * 1000, 3) if timed else None,
            duration_ms=round(sum(one.end - one.first.ts for one in every) * 1000, 3) if lasts else None,
            gap_ms=round(draft.idle * 1000, 3),
            repeats=executions([one.first for one in every]),
            cycle=draft.cycle,
            other_bundles=list(dict.fromkeys(one.bundle for one in every if one.bundle != draft.bundle)),
        )

    def whole(self, plan: list[PlanItem]) -> tuple[int, str]:
        blocks = ["\n".join(self._lines(place, None)) for place in range(self._start, len(self._drafts))]
        top = [self._header(), *self.problems, *plan_lines(plan)]
        return len(blocks), "\n".join([*top, *blocks, self._footer(len(blocks))])

    def fitted(self, plan: list[PlanItem], budget: Budget) -> tuple[int, str]:
        top = [budget.share(0.2).clip(self._header())]
        if self.problems:
            top.append(budget.share(0.15).clip(self.problems[0]))
        if plan and not self._start and budget.tokens >= _TOKENS_FOR_PLAN:
            top.append(budget.share(0.25).clip("\n".join(plan_lines(plan))))
        blocks: list[str] = []
        size = 0
        for place in range(self._start, len(self._drafts)):
            if size >= budget.bytes:
                break
            blocks.append(budget.share(0.4).clip("\n".join(self._lines(place, budget.share(0.25)))))
            size += len(blocks[-1])

        def render(shown: int) -> str:
            return "\n".join([*top, *blocks[:shown], self._footer(shown)])

        shown = budget.most(len(blocks), render)
        if blocks and not shown:  # a page must make progress, even without its header
            top, shown = [], 1
        return shown, budget.clip(render(shown))

    def _header(self) -> str:
        overview = self._bundles[0].overview
        events = phrases.count(sum(bundle.overview.events for bundle in self._bundles), "event")
        if self._session:
            parts = [f"Replay of session {name(self._session, 60)}", phrases.count(len(self._bundles), "bundle")]
        else:
            who = overview.agent or overview.service
            parts = [f"Replay of bundle {self._short}", overview.status.upper(), *([name(who, 60)] if who else [])]
        parts.append(f"{events} in {phrases.count(len(self._drafts), 'step')}")
        return " | ".join([*parts, "no times recorded" if self._origin is None else phrases.moment(self._origin)])

    def _lines(self, place: int, room: Budget | None) -> list[str]:
        step = self.step(place)
        lines = [f"… {phrases.duration(step.gap_ms)} with nothing recorded"] if step.gap_ms else []
        if self._session and (place == self._start or self._drafts[place - 1].bundle != step.id):
            lines.append(f"In bundle {self._short_ids[step.id]}:")
        clock = "-" if step.offset_ms is None else _clock(step.offset_ms, precise=not step.act)
        indent = "  " * min(step.depth, _DEEPEST)
        text = room.clip(step.text) if room else step.text
        if step.act:
            text = f"{step.act}: {text}"
        if notes := self._notes(place, step):
            text += f" ({'; '.join(notes)})"
        is_range = step.act and len(step.seqs) > _CITED_ONE_BY_ONE
        cited = f"[e{min(step.seqs)}..e{max(step.seqs)}]" if is_range else phrases.cite(step.seqs)
        return [*lines, f"{clock} {indent}{text} {cited}", *(f"    {indent}{detail}" for detail in step.details)]

    def _notes(self, place: int, step: Step) -> list[str]:
        notes = ["not finished"] if step.status == "open" else []
        if repeats := self._drafts[place].repeats:
            last = repeats[-1].first
            until = f" until {_clock((last.ts - (self._origin or 0)) * 1000, precise=True)}" if last.timed else ""
            cycle = f", a cycle of {step.cycle} steps" if step.cycle > 1 else ""
            notes.append(f"{step.repeats} times{until}{cycle}")
        shortest = _SHORTEST_CODING_DURATION_MS if step.act else _SHORTEST_DURATION_MS
        if step.duration_ms and step.duration_ms >= shortest:
            took = phrases.duration(step.duration_ms)
            notes.append(f"{took} in all" if step.repeats > 1 else took)
        return notes

    def _footer(self, shown: int) -> str:
        if cursor := self.cursor(shown):
            which = {"session": self._session} if self._session else {"id": self._short}
            left = phrases.count(len(self._drafts) - self._start - shown, "more step")
            return f"{left}: {phrases.call('get_replay', **which, cursor=cursor)}"
        if any(bundle.overview.unfinished for bundle in self._bundles):
            return "The record ends here, but the run has not finished: it is still going, or its process died."
        return "End of the replay."


def _clock(milliseconds: float, *, precise: bool) -> str:
    """Return `0:07.250`, `12:05` or `1:02:05`, from the start of the bundle."""
    seconds, rest = divmod(max(round(milliseconds), 0), 1000)
    minutes, seconds = divmod(seconds, 60)
    larger = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{larger}:{seconds:02}" + (f".{rest:03}" if precise else "")
