"""Converts an agent's run to chat messages in OpenAI's format."""

from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Message, ToolCall, ToolResult
from crumbs_mcp._escaping import to_json
from crumbs_mcp._runs.conversation import awaits_result, results_by_call

_ROLES = {"user": "user", "human": "user", "system": "system", "developer": "system"}
_NOT_CONTENT = ("output", "result", "imported", "index")


def conversation(bundle: Bundle) -> dict[str, Any] | None:
    """None for a bundle without messages or tool calls.

    The format demands that the results of a message's tool calls follow it directly.
    """
    results = results_by_call(bundle.events)
    results_with_a_call = set(results.values())
    messages: list[dict[str, Any]] = []
    pending_results: list[dict[str, Any]] = []
    for event in bundle.of(Message, ToolCall, ToolResult):
        if isinstance(event, ToolCall):
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            call = _tool_call(event)
            messages[-1].setdefault("tool_calls", []).append(call)
            result = results.get(event.id)
            if result or not awaits_result(event):  # a call can hold its own result
                pending_results.append(
                    {"role": "tool", "tool_call_id": call["id"], "content": _output(result or event)}
                )
            continue
        messages += pending_results
        pending_results = []
        if isinstance(event, Message):
            messages.append(_message(event))
        elif event not in results_with_a_call:  # the format has no result without a call
            messages.append({"role": "user", "name": "tool", "content": _output(event)})
    if not messages:
        return None
    overview = bundle.overview
    metadata = {"id": bundle.id, "agent": overview.agent, "status": overview.status, "tags": overview.tags}
    return {"messages": messages + pending_results, "metadata": metadata}


def _message(message: Message) -> dict[str, Any]:
    role = _ROLES.get((message.role or message.name).lower(), "assistant")
    speaker = {} if message.name.lower() in (*_ROLES, "assistant", "") else {"name": message.name}
    return {"role": role, **speaker, "content": _first_text(message, ("text", "content"), _logged_data(message))}


def _tool_call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": _first_text(call, ("arguments",), _logged_data(call))}
    return {"id": f"call_{call.seq}", "type": "function", "function": function}


def _output(event: Event) -> str:
    default = _logged_data(event) if isinstance(event, ToolResult) else ""
    return _first_text(event, ("output", "result", "error"), default)


def _logged_data(event: Event) -> dict[str, Any]:
    """A program may log any dictionary in place of the usual fields."""
    return {key: value for key, value in event.data.items() if key not in _NOT_CONTENT}


def _first_text(event: Event, keys: tuple[str, ...], default: object) -> str:
    """The value of the first of these keys that the event's data has, as text."""
    value = next((event.data[key] for key in keys if key in event.data), default)
    return value if isinstance(value, str) else to_json(value)
