"""What the reason for which a model stopped says about its answer, in the words of the usual vendors."""

from typing import Any, Literal

Ending = Literal["cut", "filtered", "refused", "malformed", "failed"]

_REASONS: dict[Ending, tuple[str, ...]] = {
    "cut": (
        *("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"),
        *("max_messages", "server_timeout", "reasoning_deadline_exceeded", "incomplete"),
    ),
    "filtered": (
        *("content_filter", "content_filtered", "guardrail_intervened"),
        *("safety", "image_safety", "recitation", "blocklist", "prohibited_content", "spii"),
    ),
    "refused": ("refusal",),
    "malformed": ("schema_enforcement_failed", "malformed_function_call", "malformed_tool_use"),
    "failed": ("error", "failed"),
}
_ENDINGS = {reason: ending for ending, reasons in _REASONS.items() for reason in reasons}


def ending_of(data: dict[str, Any]) -> Ending | None:
    """Return why the `llm.call` with this data gave no whole answer, or None if nothing says so."""
    reason = str(data.get("finish_reason")).lower().replace("-", "_").rpartition(".")[2]
    return _ENDINGS.get(reason) or ("refused" if data.get("refusal") is True else None)
