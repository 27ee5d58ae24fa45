"""How a model call fell short of a whole answer."""

from dataclasses import dataclass

from crumbs_core.model.kinds import LlmCall
from crumbs_core.parsing.llm.endings import Ending, ending_of

_TOKEN_LIMITS = ("length", "max_tokens", "max_output_tokens")


@dataclass(frozen=True)
class Shortfall:
    ending: Ending
    reason: str = ""
    """The vendor's reason, where it adds something. An answer that is cut without one reached its token limit."""


def shortfall(call: LlmCall) -> Shortfall | None:
    """Return None for a whole answer."""
    ending = "failed" if call.failed else ending_of(call.data)
    if ending is None:
        return None
    if ending in ("failed", "refused") or call.finish_reason.lower() in _TOKEN_LIMITS:
        return Shortfall(ending)
    return Shortfall(ending, call.finish_reason)
