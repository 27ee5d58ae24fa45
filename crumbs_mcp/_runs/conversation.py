"""Relates the events of an agent's run: a tool call to its result, and a model call to what it was given."""

from collections import defaultdict, deque
from collections.abc import Iterable

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, text_of
from crumbs_core.model.kinds import FileEdit, LlmCall, Message, ToolCall, ToolResult

INLINE_CONTENT = ("prompt", "messages", "input", "response", "output", "completion")
"""Where users who log a model call by hand put what went in and came out."""


def is_prompt(event: Event) -> bool:
    """Whether an event is something that a person said to an agent."""
    return isinstance(event, Message) and (event.role or event.name).lower() in ("user", "human")


def is_coding_run(bundle: Bundle) -> bool:
    """Whether an agent worked on files or ran commands in a bundle."""
    has_coding_tools = any(call.has(ToolCall.category) and call.has(ToolCall.arguments) for call in bundle.of(ToolCall))
    return has_coding_tools or bool(bundle.of(FileEdit))


def results_by_call(events: Iterable[Event]) -> dict[str, ToolResult]:
    """Return each tool call's result, by the call's id.

    A result whose parent is not a call is given to the oldest unanswered call of the same tool.
    """
    tool_events = [event for event in events if isinstance(event, (ToolCall, ToolResult))]
    call_ids = {event.id for event in tool_events if isinstance(event, ToolCall)}
    results = {
        event.parent: event
        for event in reversed(tool_events)
        if isinstance(event, ToolResult) and event.parent and event.parent in call_ids
    }
    unanswered: dict[str, deque[str]] = defaultdict(deque)
    for event in tool_events:
        if isinstance(event, ToolCall):
            if event.id not in results:
                unanswered[event.name].append(event.id)
        elif event.parent not in call_ids and unanswered[event.name]:
            results[unanswered[event.name].popleft()] = event
    return results


def awaits_result(event: Event) -> bool:
    """Whether an event is a tool call that does not hold its own outcome."""
    has_outcome = event.status or event.duration_ms is not None or "output" in event.data or "result" in event.data
    return isinstance(event, ToolCall) and not has_outcome


def context_of(bundle: Bundle, call: Event) -> list[str] | None:
    """Return the ids of the events that a model call was given, in order, or None if that was not recorded."""
    context = LlmCall.context.of(call)
    if "added" not in context:
        return None
    chain = {call.id: context}
    while (base := bundle.by_id.get(text_of(context.get("base")))) and base.id not in chain:
        context = chain[base.id] = LlmCall.context.of(base)
    ids: list[str] = []
    for context in reversed(chain.values()):
        kept, added = context.get("kept"), context.get("added")
        del ids[kept if isinstance(kept, int) else 0 :]
        ids += map(text_of, added if isinstance(added, list) else [])
    return ids
