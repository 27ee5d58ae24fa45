"""Agent runs as chat messages in OpenAI's shape, a run on each line."""

from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._render.quoting import to_json
from crumbs_mcp._runs.conversation import awaits_result, results_by_call

_ROLES = {"user": "user", "human": "user", "system": "system", "developer": "system"}


def conversation(bundle: Bundle) -> dict[str, Any] | None:
    """None for a bundle without messages or tool calls. A call's result follows it at once, as the shape demands."""
    results = results_by_call(bundle.events)
    messages: list[dict[str, Any]] = []
    answers: list[dict[str, Any]] = []
    answered = set(results.values())
    for event in bundle.of_kind("message", "tool.call", "tool.result"):
        if event.kind != "tool.call":
            messages += answers
            answers = []
        if event.kind == "message":
            messages.append(_message(event))
        elif event.kind == "tool.call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            arguments = _text(event.data.get("arguments", _given(event)))
            call = {
                "id": f"call_{event.seq}",
                "type": "function",
                "function": {"name": event.name, "arguments": arguments},
            }
            messages[-1].setdefault("tool_calls", []).append(call)
            if result := results.get(event.id) or (None if awaits_result(event) else event):
                answers.append({"role": "tool", "tool_call_id": call["id"], "content": _output(result)})
        elif event not in answered:  # its call was not recorded, and the shape has no result without one
            messages.append({"role": "user", "name": "tool", "content": _output(event)})
    overview = bundle.overview
    about = {"id": bundle.id, "agent": overview.agent, "status": overview.status, "tags": overview.tags}
    return {"messages": messages + answers, "metadata": about} if messages else None


def _message(event: Event) -> dict[str, Any]:
    role = _ROLES.get((event.text("role") or event.name).lower(), "assistant")
    speaker = {} if event.name.lower() in (*_ROLES, "assistant", "") else {"name": event.name}
    return {"role": role, **speaker, "content": _text(event.data.get("text", event.data.get("content", _given(event))))}


def _output(event: Event) -> str:
    found = (event.data[key] for key in ("output", "result", "error") if key in event.data)
    return _text(next(found, _given(event) if event.kind == "tool.result" else ""))


def _given(event: Event) -> dict[str, Any]:
    """A program may log any dictionary in place of the usual fields."""
    return {key: value for key, value in event.data.items() if key not in ("output", "result", "imported", "index")}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)
