"""What belongs together in an agent's run: a tool call and its result, a model call and what it was given."""

from collections import defaultdict, deque
from collections.abc import Iterable

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, text_of


def results_by_call(events: Iterable[Event]) -> dict[str, Event]:
    """Each tool call's result, by the call's id. One that names no call answers the oldest open call of its tool."""
    listed = [event for event in events if event.kind in ("tool.call", "tool.result")]
    calls = {event.id for event in listed if event.kind == "tool.call"}
    found = {e.parent: e for e in reversed(listed) if e.kind == "tool.result" and e.parent and e.parent in calls}
    waiting: dict[str, deque[str]] = defaultdict(deque)
    for event in listed:
        if event.kind == "tool.call" and event.id not in found:
            waiting[event.name].append(event.id)
        elif event.kind == "tool.result" and event.parent not in calls and waiting[event.name]:
            found[waiting[event.name].popleft()] = event
    return found


def awaits_result(event: Event) -> bool:
    """Whether it is a tool call that does not hold its own outcome."""
    told = event.status or event.duration_ms is not None or "output" in event.data or "result" in event.data
    return event.kind == "tool.call" and not told


def context_of(bundle: Bundle, call: Event) -> list[str] | None:
    """The ids of what a model call was given, in order, or None if that was not recorded."""
    if "added" not in call.mapping("context"):
        return None
    chain = {call.id: call.mapping("context")}
    while (base := bundle.by_id.get(text_of(chain[call.id].get("base")))) and base.id not in chain:
        call = base
        chain[call.id] = call.mapping("context")
    ids: list[str] = []
    for context in reversed(chain.values()):
        kept, added = context.get("kept"), context.get("added")
        del ids[kept if isinstance(kept, int) else 0 :]
        ids += map(text_of, added if isinstance(added, list) else [])
    return ids
