"""Follows the state of a coding run's last turn from event to event."""

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import LlmCall, Message, State

UNFINISHED = ("running", "interrupted", "unanswered")


def turn_after(state: str, event: Event) -> str:
    """Return the state after an event: the outcome of the last turn, `running`, or empty if that is unknown.

    Not every vendor records the end of a turn. So a turn only counts as running from a prompt that follows a recorded
    end, and only until the agent says something.
    """
    if isinstance(event, State) and event.name == "turn ended":
        return event.outcome
    if isinstance(event, Message) and event.role == "user":
        return "running" if state else ""
    if isinstance(event, Message) and event.role == "assistant" and state == "running":
        return ""
    if isinstance(event, LlmCall) and not event.has(LlmCall.continues) and state != "running":
        return ""
    return state
