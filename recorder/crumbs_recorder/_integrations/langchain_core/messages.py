"""LangChain's messages and results as the items of a conversation."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._llm.items import (
    Item,
    listed,
    mapping,
    message,
    read_message,
    tool_call,
    tool_result,
)
from crumbs_recorder._llm.replies import Reply
from crumbs_recorder._llm.runs import CONTENT
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import snapshot

_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


def is_message(value: Any) -> bool:
    module = real.modules.get("langchain_core.messages.base")
    return module is not None and issubclass(type(value), module.BaseMessage)


def items_of(entry: Any) -> list[Item]:
    """Of a message in any form that a graph takes as its input."""
    if not is_message(entry):
        entry = snapshot(entry, CONTENT)
        return list(read_message(dict(zip(("role", "content"), entry)) if isinstance(entry, list) else entry))
    content = snapshot(entry.content, CONTENT)
    role = getattr(entry, "role", None) or entry.type.removesuffix("MessageChunk").lower()
    if role in ("tool", "function"):
        status = "error" if getattr(entry, "status", None) == "error" else "unknown"
        return [tool_result(entry.name, content, getattr(entry, "tool_call_id", None), status)]
    said = {"role": role, "name": entry.name, "content": content, "refusal": entry.additional_kwargs.get("refusal")}
    calls = snapshot([*getattr(entry, "tool_calls", ()), *getattr(entry, "invalid_tool_calls", ())], CONTENT)
    repeated = {str(call.get("id") or "") for call in calls}
    return [
        *(item for item in read_message(said) if not (item.kind == "tool.call" and item.call_id in repeated)),
        *(tool_call(call.get("name"), call.get("args"), call.get("id")) for call in calls),
    ]


def reply_of(result: Any) -> Reply:
    generation = next((one for group in getattr(result, "generations", ()) for one in listed(group)), None)
    if generation is None:
        return Reply()
    said = getattr(generation, "message", None)
    about = {**mapping(result.llm_output), **mapping(generation.generation_info)}
    about.update(getattr(said, "response_metadata", {}))
    usage = mapping(getattr(said, "usage_metadata", None))
    reasons = [mapping(about.get("incomplete_details")).get("reason"), *map(about.get, _REASON_KEYS)]
    data = {
        "model": about.get("model_name") or about.get("model"),
        "input_tokens": usage.get("input_tokens"),
        "output_tokens": usage.get("output_tokens"),
        "finish_reason": next(filter(None, reasons), None),
    }
    return Reply([message("assistant", generation.text)] if said is None else items_of(said), data)
