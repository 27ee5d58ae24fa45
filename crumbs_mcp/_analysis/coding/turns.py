"""How a coding agent's last turn ended."""

from crumbs_mcp._analysis.history.wording import is_prompt
from crumbs_mcp._bundles.bundle import Bundle
from crumbs_mcp._bundles.event import Event


def last_turn_end(bundle: Bundle) -> Event | None:
    """Return the last `turn ended` event, unless the conversation went on after it."""
    for event in reversed(bundle.of_kind("state", "message", "llm.call")):
        if event.kind == "state" and event.name == "turn ended":
            return event
        if is_prompt(event) or (event.kind == "llm.call" and "continues" not in event.data):
            break
    return None
