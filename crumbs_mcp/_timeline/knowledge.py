"""Sorts the events up to a moment into what an agent or a service knew."""

from dataclasses import dataclass

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, text_of
from crumbs_mcp._render.events import INLINE_CONTENT
from crumbs_mcp._runs.conversation import context_of

_CONVERSATION = ("message", "tool.call", "tool.result")


@dataclass
class Knowledge:
    call: Event | None
    """The model call that had begun last."""
    tools: list[str]
    context: list[Event]
    given: int | None
    """How many of `context` that call was given, if it was recorded; the rest came after it."""
    dropped: int
    """The messages, calls and results that were no longer in the context."""
    documents: list[Event]
    state: list[Event]
    decisions: list[Event]
    open: list[Event]
    earlier: list[Event]


def knowledge(past: Bundle, anchor: Event | None = None) -> Knowledge:
    """`past` holds only what had happened. Where agents work side by side, it is the one that `anchor` belongs to."""
    calls = [call for call in past.of_kind("llm.call") if "continues" not in call.data]
    own = [event for event in (anchor, *past.ancestors(anchor)) if event in calls] if anchor else []
    call = own[0] if own else calls[-1] if calls else None
    said = past.of_kind(*_CONVERSATION)
    context, given = _context(past, call, said)
    ended = [event for event in past.events if not event.open]
    sorted_out = (*_CONVERSATION, "retrieval", "state", "decision", "note")
    return Knowledge(
        call,
        _tools(calls[: calls.index(call) + 1]) if call else [],
        context,
        given,
        len(set(said) - set(context)),
        documents=[event for event in ended if event.kind == "retrieval"],
        state=list({event.name: event for event in past.of_kind("state")}.values()),
        decisions=past.of_kind("decision"),
        open=[event for event in past.events if event.open],
        earlier=[e for e in ended if e.kind not in sorted_out and (e.kind != "llm.call" or _is_telling(e))],
    )


def _is_telling(call: Event) -> bool:
    return call.status in ("error", "unknown") or any(key in call.data for key in INLINE_CONTENT)


def _tools(calls: list[Event]) -> list[str]:
    """A call lists its tools only when they have changed."""
    last = next((call for call in reversed(calls) if "tools" in call.data), calls[-1])
    return [*last.mapping("tools"), *last.texts("tools"), *(text_of(t.get("name")) for t in last.mappings("tools"))]


def _context(past: Bundle, call: Event | None, said: list[Event]) -> tuple[list[Event], int | None]:
    places = {event: place for place, event in enumerate(past.events)}
    if call and (ids := context_of(past, call)) is not None:
        given = [past.by_id[item] for item in ids if item in past.by_id]
        since = [event for event in said if places[event] > places[call] or event.parent == call.id]
        return list(dict.fromkeys([*given, *since])), len(set(given))
    start = max((places[event] for event in past.of_kind("state") if event.name == "compaction"), default=-1)
    return [event for event in said if places[event] > start], None
