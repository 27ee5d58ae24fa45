"""How a coding agent's last turn ended."""

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._runs.conversation import is_prompt


def last_turn_end(bundle: Bundle) -> Event | None:
    """Return the last `turn ended` event, unless the conversation went on after it."""
    for event in reversed(bundle.of_kind("state", "message", "llm.call")):
        if event.kind == "state" and event.name == "turn ended":
            return event
        if is_prompt(event) or (event.kind == "llm.call" and "continues" not in event.data):
            break
    return None
