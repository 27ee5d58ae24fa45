"""The parts of a conversation, read from messages in the shapes that OpenAI, Anthropic and OpenTelemetry use."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from crumbs_core.parsing.llm import hosted

_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"}
_STANDARD_ROLES = ("system", "user", "assistant")
_SILENT = ("thinking", "redacted_thinking", "reasoning", "fallback", "mcp_tool_listing")
_CALLS = ("tool_use", "tool_call", "_call")
_CALL_ID_KEYS = ("call_id", "tool_use_id", "tool_call_id", "id")
_RESULTS = ("tool_result", "tool_call_response", "_call_output")


@dataclass
class Item:
    """A `message`, `tool.call` or `tool.result` on its way to becoming an event."""

    kind: str
    name: str
    data: dict[str, Any]
    call_id: str = ""
    """The vendor's id, by which a result names its call."""
    status: str | None = None
    key: str = ""
    """Equal for equal content, however a library spells it when it sends the item again."""
    id: str = ""
    """The event's id, once it has one."""
    role: str = field(init=False)
    handles: tuple[str, ...] = ()
    """The ids by which a later request can ask the vendor to continue after this item."""
    has_run: bool = False
    """For a tool call, whether the application was seen to run it."""

    def __post_init__(self) -> None:
        self.role = self.data.get("role") or ("assistant" if self.kind == "tool.call" else "tool")
        if self.kind == "message":
            self.key = digest(self.role, self.data["text"].strip())
        else:
            content = self.data.get("arguments", self.data.get("output"))
            self.key = digest(self.kind, self.call_id or self.name, content)


def digest(*parts: Any) -> str:
    """Return sixteen hex digits that depend only on some JSON values."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=8).hexdigest()


def message(role: str, text: str, name: str = "") -> Item:
    """Return a message. A role that no vendor knows is taken as the name of an agent in a team."""
    known = _ROLES.get(role.lower(), role.lower())
    if known in _STANDARD_ROLES:
        return Item("message", name or known, {"role": known, "text": text})
    return Item("message", name or role, {"role": "assistant", "text": text})


def tool_call(name: Any, arguments: Any, call_id: Any) -> Item:
    return Item("tool.call", str(name or "tool"), {"arguments": parsed(arguments)}, str(call_id or ""))


def tool_result(name: Any, output: Any, call_id: Any, status: str = "unknown") -> Item:
    if isinstance(output, list) and output and all(_is_content(part) for part in output):
        output = "\n".join(map(_text, output))
    return Item("tool.result", str(name or ""), {"output": parsed(output)}, str(call_id or ""), status)


def parsed(value: Any) -> Any:
    """Decode text that is a JSON object or array, so that its fields can be redacted and compared."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def read_messages(entries: Any) -> list[Item]:
    return [item for entry in listed(entries) for item in read_message(entry)]


def read_message(entry: Any) -> Iterator[Item]:
    """Yield the items of one message, or of one entry in the input or output of the Responses API."""
    if not isinstance(entry, dict):
        entry = {"role": "user", "content": entry}
    role, name = str(entry.get("role") or ""), str(entry.get("name") or "")
    if not role:
        yield from _tool_use(entry)
        return
    content = entry.get("content", entry.get("parts"))
    parts = _without_repeated_calls(listed(content), listed(entry.get("tool_calls")))
    if role == "assistant" and (end := _first_result(parts)) < len(parts):
        # What the model said after a hosted tool's result is a message of its own, and comes after that result.
        start = 0
        while end < len(parts):
            yield from read_message({"role": role, "name": name, "content": parts[start:end]})
            yield from _tool_use(parts[end])
            start, end = end + 1, _first_result(parts, end + 1)
        parts = parts[start:]
    tools = [item for part in parts for item in _tool_use(mapping(part))]
    if role in ("tool", "function") and not tools:
        yield tool_result(name, content, entry.get("tool_call_id"), _status(entry))
        return
    for call in listed(entry.get("tool_calls")) + listed(entry.get("function_call")):
        call = mapping(call)
        asked = mapping(call.get("function") or call.get("custom")) or call
        arguments = asked.get("arguments", asked.get("args", asked.get("input")))
        tools.append(tool_call(asked.get("name"), arguments, call.get("id")))
    text = "\n".join(filter(None, map(_text, [*parts, entry.get("refusal")])))
    messages = [message(role, text, name)] if text.strip() else []
    if messages and (entry.get("refusal") or any(mapping(part).get("type") == "refusal" for part in parts)):
        messages[0].data["refusal"] = True
    yield from (tools + messages if tools and tools[0].kind == "tool.result" else messages + tools)


def read_tools(tools: Any) -> dict[str, Any]:
    """Return the JSON Schema of each tool's arguments, with the tool's description in it."""
    schemas = {}
    for tool in map(mapping, listed(tools)):
        tool = mapping(tool.get("function") or tool.get("custom")) or tool
        schema = mapping(parsed(_first(tool, "parameters", "input_schema", "inputSchema")))
        described = {"description": tool["description"]} if tool.get("description") else {}
        schemas[str(tool.get("name") or tool.get("type") or "tool")] = {**schema, **described}
    return schemas


def _without_repeated_calls(parts: list[Any], calls: list[Any]) -> list[Any]:
    """LangChain lists a tool call in `tool_calls`, and leaves the vendor's block for it in the content too."""
    ids = [mapping(call).get("id") for call in calls]
    return [
        part
        for part in parts
        if not (ids and str(mapping(part).get("type")).endswith(_CALLS) and _first(part, *_CALL_ID_KEYS) in ids)
    ]


def _first_result(parts: list[Any], start: int = 0) -> int:
    """Return the place of the first part from `start` on that holds a tool's result, or else the number of parts."""
    for place in range(start, len(parts)):
        kind = str(mapping(parts[place]).get("type"))
        if kind.endswith(_RESULTS) or kind in hosted.OUTPUT_KEYS:
            return place
    return len(parts)


def _tool_use(part: dict[str, Any]) -> Iterator[Item]:
    kind = str(part.get("type"))
    call_id = _first(part, *_CALL_ID_KEYS)
    if kind.endswith(_RESULTS):
        output = _first(part, "output", "content", "response", "result")
        if kind.endswith("_tool_result"):
            status = "error" if hosted.is_error(output) else _status(part)
            yield _hosted_result(part.get("name"), output, call_id, status)
        else:
            yield tool_result(part.get("name"), output, call_id, _status(part))
    elif kind.endswith(_CALLS) or (kind == "mcp_list_tools" and part.get("error")):
        name = part.get("name") or kind.removesuffix("_call")
        arguments = _first(part, "arguments", "input", "args", "action", "queries", "code", "operation")
        yield tool_call(name, arguments, call_id)
        if part.get("error") or part.get("status") == "failed":
            yield _hosted_result(name, part.get("error"), call_id, "error")
        elif kind in hosted.OUTPUT_KEYS and part.get("status") in (None, "completed"):
            result = _hosted_result(name, part.get(hosted.OUTPUT_KEYS[kind]), call_id, "ok")
            if kind == "web_search_call" and result.data:  # the model reads the pages, and these are excerpts
                result.data["partial"] = True
            yield result


def _hosted_result(name: Any, output: Any, call_id: Any, status: str) -> Item:
    """`partial` says that the model got more than this. An output that the vendor did not send is not an empty one."""
    readable = hosted.readable(output)
    result = tool_result(name, readable, call_id, status)
    if output is None:
        result.data = {}
    elif readable != output:
        result.data["partial"] = True
    return result


def _first(part: dict[str, Any], *keys: str) -> Any:
    return next((part[key] for key in keys if part.get(key) is not None), None)


def _status(result: dict[str, Any]) -> str:
    if result.get("is_error") or result.get("status") in ("error", "failed"):
        return "error"
    return "ok" if result.get("is_error") is False else "unknown"


def _is_content(part: Any) -> bool:
    kind = mapping(part).get("type")
    return kind in ("text", "input_text", "output_text", "image", "image_url", "input_image") and any(
        key in part for key in ("text", "source", "image_url")
    )


def _text(part: Any) -> str:
    """Return what a part of a message says. Images, audio and files leave only a marker."""
    if not isinstance(part, dict):
        return "" if part is None else str(part)
    kind = str(part.get("type") or "")
    if kind in _SILENT or kind.endswith(_CALLS + _RESULTS):
        return ""
    for key in ("text", "refusal", "content"):
        if isinstance(part.get(key), str) and kind != "blob":
            return str(part[key])
    return f"<{kind}>" if kind else json.dumps(part, ensure_ascii=False)
