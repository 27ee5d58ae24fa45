"""Reads a response's body. A streamed reply is put together into the JSON that the call would have returned whole."""

import json
from typing import Any, NamedTuple

from crumbs_core.parsing.llm.items import listed, mapping

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")


class AssembledStream(NamedTuple):
    body: dict[str, Any]
    ended: bool
    """Whether the stream's last event came."""


def assemble(stream: str) -> AssembledStream:
    """Return the reply that some server-sent events hold. A broken event is skipped."""
    assembly = _Assembly()
    for line in stream.split("\n"):
        if line.startswith("data:") and (payload := line[5:].strip()):
            assembly.take({"type": "message_stop"} if payload == "[DONE]" else json_object(payload))
    return AssembledStream(assembly.body(), assembly.ended)


def json_object(text: str) -> dict[str, Any]:
    """Return the object in a text, or an empty one."""
    try:
        return mapping(json.loads(text))
    except (ValueError, RecursionError):
        return {}


class _Assembly:
    def __init__(self) -> None:
        self.ended = False
        self._body: dict[str, Any] = {}
        self._parts: dict[Any, dict[str, Any]] = {}

    def body(self) -> dict[str, Any]:
        body, parts = self._body, list(self._parts.values())
        if "choices" in body:
            body["choices"][0]["message"]["tool_calls"] = parts
        elif "output" in body:
            body["output"] = body["output"] or parts
        else:
            body["content"] = [{**part, "input": part.get("partial_json") or part.get("input")} for part in parts]
        return body

    def take(self, event: dict[str, Any]) -> None:
        kind = str(event.get("type"))
        if kind == "error" or event.get("error"):
            error = event.get("error") or event
            self._body["error"] = {"message": str(mapping(error).get("message") or error)}
            self.ended = True
        elif "choices" in event:
            self._take_chunk(event)
        elif kind.startswith("response."):
            self._take_response_event(kind, event)
        else:
            self._take_message_event(kind, event)
        self.ended = self.ended or kind in _LAST_EVENTS

    def _take_chunk(self, chunk: dict[str, Any]) -> None:
        self._body.update({key: chunk[key] for key in ("id", "model", "usage") if chunk.get(key)})
        (whole,) = self._body.setdefault("choices", [{"message": {}}])
        for choice in listed(chunk["choices"]):
            if choice.get("index"):
                continue
            whole["finish_reason"] = choice.get("finish_reason") or whole.get("finish_reason")
            delta = mapping(choice.get("delta"))
            _append(whole["message"], delta, "content", "refusal")
            for piece in listed(delta.get("tool_calls")):
                call = self._parts.setdefault(piece.get("index", piece.get("id")), {})
                call["id"] = piece.get("id") or call.get("id")
                _append(call, mapping(piece.get("function")), "name", "arguments")

    def _take_response_event(self, kind: str, event: dict[str, Any]) -> None:
        place = event.get("output_index")
        if "response" in event:
            self._body = {"output": [], **event["response"]}
        elif "item" in event:
            self._parts[place] = event["item"]
        elif kind in ("response.output_text.delta", "response.refusal.delta"):
            key = "refusal" if kind == "response.refusal.delta" else "content"
            _append(self._parts.setdefault(place, {"role": "assistant"}), {key: event.get("delta")}, key)
        elif kind == "response.function_call_arguments.delta":
            _append(self._parts.get(place, {}), {"arguments": event.get("delta")}, "arguments")

    def _take_message_event(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "message_start":
            self._body = mapping(event.get("message"))
        elif kind == "content_block_start":
            self._parts[event.get("index")] = mapping(event.get("content_block"))
        elif kind == "content_block_delta":
            _append(self._parts.get(event.get("index"), {}), mapping(event.get("delta")), "text", "partial_json")
        elif kind == "message_delta":
            counts = {key: count for key, count in mapping(event.get("usage")).items() if count is not None}
            self._body.update(mapping(event.get("delta")), usage={**mapping(self._body.get("usage")), **counts})


def _append(whole: dict[str, Any], piece: dict[str, Any], *keys: str) -> None:
    for key in keys:
        if isinstance(piece.get(key), str):
            whole[key] = (whole.get(key) or "") + piece[key]
