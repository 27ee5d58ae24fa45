"""Where a coding run's last turn stands, event by event."""

from crumbs_core.model.event import Event

UNFINISHED = ("running", "interrupted", "unanswered")


def turn_after(state: str, event: Event) -> str:
    """Return the state after an event: the outcome of the last turn, `running`, or empty where nothing says.

    Not every vendor records the end of a turn. So a turn only counts as running from a prompt that follows a recorded
    end, and only until the agent says something.
    """
    if event.kind == "state" and event.name == "turn ended":
        return event.text("outcome")
    if event.kind == "message" and event.text("role") == "user":
        return "running" if state else ""
    if event.kind == "message" and event.text("role") == "assistant" and state == "running":
        return ""
    if event.kind == "llm.call" and "continues" not in event.data and state != "running":
        return ""
    return state
