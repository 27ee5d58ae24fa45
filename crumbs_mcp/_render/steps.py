"""Events as the steps of a replay, with repeats folded and dead time measured."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import chain

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    DbQuery,
    DbRow,
    Decision,
    Http,
    HttpServer,
    Message,
    Note,
    Process,
    Span,
    State,
    Test,
    ToolCall,
    UiAction,
)
from crumbs_core.model.naming import message_shape, statement_shape, step_name
from crumbs_mcp._render.events import describe, exchange
from crumbs_mcp._render.labels import reply
from crumbs_mcp._runs.conversation import awaits_result, results_by_call

_CONTAINERS = (HttpServer, Span, Process, Test, UiAction)
_LONGEST_CYCLE = 8
_FEWEST_REPEATS = 3
_ROWS_SHOWN = 3


@dataclass(eq=False)
class StepDraft:
    """A step before it is numbered and paged. Recorded text in it has been through `quoting`."""

    bundle: str
    events: list[Event]
    """The first event gives the step its time and kind."""
    text: str
    status: str | None
    details: list[str] = field(default_factory=list)
    depth: int = 0
    shape: Hashable = None
    """Equal for steps that repeat one another. With None it is never folded."""
    encloses: bool = False
    """Other steps lie within it, so its duration does not show that anything was going on."""
    min_pause: float = 2.0
    """A pause before it counts as dead time from this many seconds on."""
    act: str | None = None
    fate: str | None = None
    repeats: list["StepDraft"] = field(default_factory=list)
    cycle: int = 1
    """How many steps take turns in the repeat that it is part of."""
    began: float | None = None
    """When the work that led up to it began, if that was before its first event."""
    idle: float = 0.0

    @property
    def first(self) -> Event:
        return self.events[0]

    @property
    def end(self) -> float:
        return max(event.end for event in self.events if event is self.first or not isinstance(event, DbRow))


def draft_steps(bundle: Bundle) -> list[StepDraft]:
    """Return a step for each event. Changed rows go with their query, and a tool's result goes with its call.

    A result that came after a decision keeps its own place, so that nothing seems done before it was approved.
    """
    answered = results_by_call(bundle.events)
    decisions = _last_decisions(bundle) if answered else {}
    results = {call: result for call, result in answered.items() if decisions[result] is decisions[bundle.by_id[call]]}
    rows = {query: [row for row in bundle.children(query) if isinstance(row, DbRow)] for query in bundle.of(DbQuery)}
    taken = {*results.values(), *chain.from_iterable(rows.values())}
    ordered = _causes_first(bundle)
    depths = _depths(bundle, ordered)
    drafts = []
    for event in ordered:
        if event in taken or (isinstance(event, Note) and not event.text):
            continue
        if isinstance(event, ToolCall) and (result := results.get(event.id)):
            draft = StepDraft(
                bundle.id, [event, result], exchange(event, result), status_of(result) or status_of(event)
            )
        elif isinstance(event, DbQuery):
            draft = StepDraft(
                bundle.id, [event, *rows[event]], describe(event), status_of(event), _row_lines(rows[event])
            )
        else:
            draft = StepDraft(
                bundle.id, [event], describe(event, 300 if isinstance(event, Message) else 160), status_of(event)
            )
            if awaits_result(event) and event.id not in answered:
                draft.text += " -> no result recorded"
        draft.depth = depths[event.id]
        draft.shape = (event.kind, event.service, draft.status, _shape(event, draft.text))
        draft.encloses = isinstance(event, _CONTAINERS) and bool(bundle.children(event))
        drafts.append(draft)
    return drafts


def _last_decisions(bundle: Bundle) -> dict[Event, Decision | None]:
    """Return the last decision up to each event."""
    found, last = {}, None
    for event in bundle.events:
        if isinstance(event, Decision):
            last = event
        found[event] = last
    return found


def _row_lines(rows: list[DbRow]) -> list[str]:
    lines = [describe(row) for row in rows[:_ROWS_SHOWN]]
    return [*lines, f"and {len(rows) - _ROWS_SHOWN} more rows"] if len(rows) > _ROWS_SHOWN else lines


def status_of(event: Event) -> str | None:
    """Return an event's status, or `open` for work that has not finished."""
    if event.open:
        return "open"
    return "error" if event.failed else event.status


def mark_dead_time(drafts: list[StepDraft]) -> None:
    """Give each step the time before it in which nothing that was recorded went on."""
    busy: float | None = None
    for draft in drafts:
        if draft.first.timed:
            if busy is not None and (pause := (draft.began or draft.first.ts) - busy) >= draft.min_pause:
                draft.idle = pause
            busy = max(busy or 0, draft.first.ts if draft.encloses else draft.end)


def fold_repeats(drafts: list[StepDraft]) -> list[StepDraft]:
    """Keep only the first round of a step, or a short cycle of steps, that repeats three times or more in a row."""
    folded: list[StepDraft] = []
    start = 0
    while start < len(drafts):
        period, rounds = _cycle_at(drafts, start)
        for place in range(start, start + period):
            drafts[place].repeats = drafts[place + period : start + period * rounds : period]
            drafts[place].cycle = period
            folded.append(drafts[place])
        start += period * rounds
    return folded


def _cycle_at(drafts: list[StepDraft], start: int) -> tuple[int, int]:
    for period in range(1, _LONGEST_CYCLE + 1):
        end = start + period
        while end < len(drafts) and drafts[end].shape is not None and drafts[end].shape == drafts[end - period].shape:
            end += 1
        if (rounds := (end - start) // period) >= _FEWEST_REPEATS:
            return period, rounds
    return 1, 1


def _shape(event: Event, text: str) -> Hashable:
    if isinstance(event, DbQuery):
        return statement_shape(event)
    if isinstance(event, Http):
        return step_name(event), reply(event)
    if isinstance(event, (Message, Decision, State)):
        return event.name, str(event.data)
    return message_shape(text), message_shape(text[300:])


def _causes_first(bundle: Bundle) -> list[Event]:
    """Return the events in order, but none before its parent, as can happen when clocks are coarse or differ."""
    placed: dict[Event, None] = {}
    for event in bundle.events:
        unplaced: dict[Event, None] = {}
        above: Event | None = event
        while above and above not in placed and above not in unplaced:
            unplaced[above] = None
            above = bundle.by_id.get(above.parent or "")
        placed |= dict.fromkeys(reversed(unplaced))
    return list(placed)


def _depths(bundle: Bundle, ordered: list[Event]) -> dict[str, int]:
    """Return how many requests, spans and the like enclose each event. A chain of causes does not indent."""
    depths: dict[str, int] = {}
    for event in ordered:
        parent = bundle.by_id.get(event.parent or "")
        depth = depths.get(parent.id, 0) if parent else 0
        depths[event.id] = depth + 1 if isinstance(parent, _CONTAINERS) else depth
    return depths
