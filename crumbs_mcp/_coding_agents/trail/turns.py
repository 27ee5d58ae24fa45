"""Finds how a coding agent's last turn ended."""

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import LlmCall, State
from crumbs_mcp._runs.conversation import is_prompt

TURN_ENDED = "turn ended"


def last_turn_end(bundle: Bundle) -> State | None:
    """Return the last `turn ended` event, unless the conversation went on after it."""
    for event in reversed(bundle.events):
        if isinstance(event, State) and event.name == TURN_ENDED:
            return event
        if is_prompt(event) or (isinstance(event, LlmCall) and not event.has(LlmCall.continues)):
            break
    return None
