"""Events as the steps of a replay, with repeats folded and dead time measured."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import accumulate

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import message_shape, statement_shape, step_name
from crumbs_mcp._render.events import describe, exchange
from crumbs_mcp._render.labels import reply
from crumbs_mcp._runs.conversation import awaits_result, results_by_call

_CONTAINERS = ("http.server", "span", "process", "test", "ui.action")
_LONGEST_CYCLE = 8
_FEWEST_REPEATS = 3
_ROWS_SHOWN = 3


@dataclass(eq=False)
class Move:
    """A step before it is numbered and paged. Recorded text in it has been through `_text.quoting`."""

    bundle: str
    events: list[Event]
    """The first gives it its time and kind."""
    text: str
    status: str | None
    details: list[str] = field(default_factory=list)
    depth: int = 0
    shape: Hashable = None
    """Equal for steps that repeat one another. With None it is never folded."""
    encloses: bool = False
    """Other steps lie within it, so its duration does not show that anything was going on."""
    patience: float = 2.0
    """A pause before it counts as dead time from this many seconds on."""
    act: str | None = None
    fate: str | None = None
    repeats: list["Move"] = field(default_factory=list)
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
        return max(event.end for event in self.events if event is self.first or event.kind != "db.row")


def moves_of(bundle: Bundle) -> list[Move]:
    """A step for each event, but changed rows go with their query, and a tool's result with its call.

    A result that came after a decision keeps its own place, so that nothing seems done before it was approved.
    """
    answered = results_by_call(bundle.events)
    decided = dict(zip(bundle.events, accumulate(e.kind == "decision" for e in bundle.events), strict=True))
    results = {call: result for call, result in answered.items() if decided[result] == decided[bundle.by_id[call]]}
    parts = {
        event.id: [row for row in bundle.children(event) if row.kind == "db.row"]
        for event in bundle.of_kind("db.query")
    }
    taken = {*results.values(), *(row for rows in parts.values() for row in rows)}
    ordered = _causes_first(bundle)
    depths = _depths(bundle, ordered)
    moves = []
    for event in ordered:
        if event in taken or (event.kind == "note" and not event.text("text")):
            continue
        if result := results.get(event.id):
            move = Move(bundle.id, [event, result], exchange(event, result), status_of(result) or status_of(event))
        else:
            rows = parts.get(event.id, [])
            text = describe(event, 300 if event.kind == "message" else 160)
            text += " -> no result recorded" * (awaits_result(event) and event.id not in answered)
            move = Move(bundle.id, [event, *rows], text, status_of(event), [describe(r) for r in rows[:_ROWS_SHOWN]])
            move.details += [f"and {len(rows) - _ROWS_SHOWN} more rows"] * (len(rows) > _ROWS_SHOWN)
        move.depth, move.shape = depths[event.id], (event.kind, event.service, move.status, _shape(event, move.text))
        move.encloses = event.kind in _CONTAINERS and bool(bundle.children(event))
        moves.append(move)
    return moves


def status_of(event: Event) -> str | None:
    """`open` for work that has not finished."""
    return "open" if event.open else "error" if event.failed else event.status


def mark_dead_time(moves: list[Move]) -> None:
    """Give each step the time before it in which nothing that was recorded went on."""
    busy: float | None = None
    for move in moves:
        if move.first.timed:
            if busy is not None and (pause := (move.began or move.first.ts) - busy) >= move.patience:
                move.idle = pause
            busy = max(busy or 0, move.first.ts if move.encloses else move.end)


def fold_repeats(moves: list[Move]) -> list[Move]:
    """A step, or a cycle of a few, that comes three times or more in a row stands once, and holds the others."""
    folded: list[Move] = []
    start = 0
    while start < len(moves):
        period, rounds = _cycle_at(moves, start)
        for place in range(start, start + period):
            moves[place].repeats = moves[place + period : start + period * rounds : period]
            moves[place].cycle = period
            folded.append(moves[place])
        start += period * rounds
    return folded


def _cycle_at(moves: list[Move], start: int) -> tuple[int, int]:
    for period in range(1, _LONGEST_CYCLE + 1):
        end = start + period
        while end < len(moves) and moves[end].shape is not None and moves[end].shape == moves[end - period].shape:
            end += 1
        if (rounds := (end - start) // period) >= _FEWEST_REPEATS:
            return period, rounds
    return 1, 1


def _shape(event: Event, text: str) -> Hashable:
    if event.kind == "db.query":
        return statement_shape(event)
    if event.kind.startswith("http."):
        return step_name(event), reply(event)
    if event.kind in ("message", "decision", "state"):
        return event.name, str(event.data)
    return message_shape(text), message_shape(text[300:])


def _causes_first(bundle: Bundle) -> list[Event]:
    """The bundle's order, except that no event comes before its parent, as it may when clocks are coarse or differ."""
    placed: dict[Event, None] = {}
    for event in bundle.events:
        chain: dict[Event, None] = {}
        above: Event | None = event
        while above and above not in placed and above not in chain:
            chain[above] = None
            above = bundle.by_id.get(above.parent or "")
        placed |= dict.fromkeys(reversed(chain))
    return list(placed)


def _depths(bundle: Bundle, ordered: list[Event]) -> dict[str, int]:
    """How many requests, spans and the like lie around each event. A chain of causes does not indent."""
    depths: dict[str, int] = {}
    for event in ordered:
        parent = bundle.by_id.get(event.parent or "")
        depths[event.id] = depths.get(parent.id, 0) + (parent.kind in _CONTAINERS) if parent else 0
    return depths
