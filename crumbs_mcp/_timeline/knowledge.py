"""Sorts the events up to a moment into what an agent or a service knew."""

from dataclasses import dataclass

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, mapping_of, text_of
from crumbs_core.model.kinds import Decision, LlmCall, Message, Note, Retrieval, State, ToolCall, ToolResult
from crumbs_mcp._runs.conversation import INLINE_CONTENT, context_of

_CONVERSATION = (Message, ToolCall, ToolResult)


@dataclass
class Knowledge:
    call: LlmCall | None
    """The model call that had begun last."""
    tools: list[str]
    context: list[Event]
    given: int | None
    """How many of `context` that call was given, if it was recorded; the rest came after it."""
    dropped: int
    """How many messages, calls and results were no longer in the context."""
    documents: list[Event]
    state: list[Event]
    decisions: list[Event]
    open: list[Event]
    earlier: list[Event]

    @property
    def model(self) -> str | None:
        return (self.call.model or self.call.name) if self.call else None

    @property
    def prompt_version(self) -> str | None:
        version = self.call.prompt_version if self.call else None
        return None if version is None else str(version)


def knowledge(past: Bundle, anchor: Event | None = None) -> Knowledge:
    """Return what was known in `past`, which holds only what had happened.

    Where agents work side by side, the result is for the one that `anchor` belongs to.
    """
    calls = [call for call in past.of(LlmCall) if not call.has(LlmCall.continues)]
    call = _current_call(past, calls, anchor)
    conversation = past.of(*_CONVERSATION)
    context, given = _context(past, call, conversation)
    ended = [event for event in past.events if not event.open]
    return Knowledge(
        call,
        _tools(calls[: calls.index(call) + 1]) if call else [],
        context,
        given,
        len(set(conversation) - set(context)),
        documents=[event for event in ended if isinstance(event, Retrieval)],
        state=list({event.name: event for event in past.of(State)}.values()),
        decisions=list(past.of(Decision)),
        open=[event for event in past.events if event.open],
        earlier=list(filter(_belongs_under_earlier, ended)),
    )


def _current_call(past: Bundle, calls: list[LlmCall], anchor: Event | None) -> LlmCall | None:
    around = [anchor, *past.ancestors(anchor)] if anchor else []
    own = (event for event in around if isinstance(event, LlmCall) and event in calls)
    return next(own, calls[-1] if calls else None)


def _belongs_under_earlier(event: Event) -> bool:
    """A model call is listed only if it went wrong or holds its own content."""
    if isinstance(event, LlmCall):
        return event.status in ("error", "unknown") or any(key in event.data for key in INLINE_CONTENT)
    return not isinstance(event, (*_CONVERSATION, Retrieval, State, Decision, Note))


def _tools(calls: list[LlmCall]) -> list[str]:
    """A call lists its tools only when they have changed. A user may log them as a list of names or definitions."""
    last = next((call for call in reversed(calls) if call.has(LlmCall.tools)), calls[-1])
    logged = last.data.get("tools")
    if isinstance(logged, list):
        return [text_of(mapping_of(tool).get("name", tool)) for tool in logged if isinstance(tool, str | dict)]
    return list(last.tools)


def _context(past: Bundle, call: Event | None, conversation: list[Event]) -> tuple[list[Event], int | None]:
    positions = {event: position for position, event in enumerate(past.events)}
    ids = context_of(past, call) if call else None
    if call and ids is not None:
        given = [past.by_id[item] for item in ids if item in past.by_id]
        since = [event for event in conversation if positions[event] > positions[call] or event.parent == call.id]
        return list(dict.fromkeys([*given, *since])), len(set(given))
    start = max((positions[event] for event in past.of(State) if event.name == "compaction"), default=-1)
    return [event for event in conversation if positions[event] > start], None
