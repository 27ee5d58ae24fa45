"""Copies LangChain's messages and results in the shape of Chat Completions, which the helper reads."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._llm.request import drop_media, listed, mapping
from crumbs_recorder._llm.response import Response
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import MODEL_CONTENT, snapshot

_ROLES = {"human": "user", "ai": "assistant"}
_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


def is_message(value: Any) -> bool:
    module = real.modules.get("langchain_core.messages.base")
    return module is not None and issubclass(type(value), module.BaseMessage)


def copy_message(entry: Any) -> dict[str, Any]:
    """Copy a message in any form that a graph takes as its input."""
    if is_message(entry):
        fields = {
            "role": getattr(entry, "role", None) or entry.type.removesuffix("MessageChunk").lower(),
            "name": entry.name,
            "content": entry.content,
            "refusal": entry.additional_kwargs.get("refusal"),
            "tool_calls": [*getattr(entry, "tool_calls", ()), *getattr(entry, "invalid_tool_calls", ())],
            "tool_call_id": getattr(entry, "tool_call_id", None),
            "status": getattr(entry, "status", None),
        }
        message = {key: snapshot(value, MODEL_CONTENT) for key, value in fields.items() if value or key == "content"}
    else:
        message = snapshot(entry, MODEL_CONTENT)
        if not isinstance(message, dict):
            message = dict(zip(("role", "content"), message if isinstance(message, list) else ("user", message)))
    message["role"] = _ROLES.get(str(message.get("role")), message.get("role"))
    for part in map(mapping, listed(message.get("content"))):
        if "base64" in part:
            part["base64"] = ""
        for holder in (part, *map(mapping, part.values())):
            drop_media(holder)
    return message


def copy_result(result: Any) -> Response:
    """Copy the first answer in an `LLMResult`, which may be None or empty."""
    response = Response()
    generation = next((one for group in getattr(result, "generations", ()) for one in listed(group)), None)
    if generation is None:
        return response
    message = getattr(generation, "message", None)
    about = {**mapping(result.llm_output), **mapping(generation.generation_info)}
    about.update(getattr(message, "response_metadata", {}))
    usage = mapping(getattr(message, "usage_metadata", None))
    reasons = [mapping(about.get("incomplete_details")).get("reason"), *map(about.get, _REASON_KEYS)]
    choice = {
        "message": copy_message(("assistant", generation.text) if message is None else message),
        "finish_reason": snapshot(next(filter(None, reasons), None)),
    }
    body = {
        "choices": [choice],
        "model": snapshot(about.get("model_name") or about.get("model")),
        "usage": {key: snapshot(usage.get(key)) for key in ("input_tokens", "output_tokens")},
    }
    response.feed(real.json_dumps(body).encode())
    return response
