"""A graph's state updates, its interrupts, and the answers with which people resume it."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from crumbs_recorder._core.spans import Span, emit
from crumbs_recorder._integrations.langchain_core.messages import copy_message, is_message
from crumbs_recorder._integrations.langchain_core.work import Invocation
from crumbs_recorder._llm.request import listed, mapping
from crumbs_recorder._shared.recent import remember
from crumbs_recorder._shared.snapshot import snapshot

_OUTCOMES = {
    **dict.fromkeys(("true", "yes", "y", "approve", "approved", "accept", "accepted"), "approved"),
    **dict.fromkeys(("false", "no", "n", "reject", "rejected", "deny", "denied"), "rejected"),
    **dict.fromkeys(("edit", "edited"), "edited"),
}
_paused: OrderedDict[str | None, dict[str, str]] = OrderedDict()
"""For each thread that waits for a person, its interrupt."""


def is_control_flow(error: BaseException) -> bool:
    """Interrupts and jumps travel as exceptions."""
    return any(base.__name__ == "GraphBubbleUp" for base in type(error).__mro__)


def begin_graph(invocation: Invocation) -> None:
    inputs = invocation.inputs
    history = [copy_message(entry) for entry in listed(mapping(inputs).get("messages"))]
    span = invocation.begin({"messages": history})
    pause = _paused.pop(invocation.thread_id, None)
    answer = snapshot(inputs.resume) if _is_command(inputs) else None
    if answer is not None or (pause and (inputs is None or _is_command(inputs))):
        cause: dict[str, Any] = {}
        if pause:
            cause = {"parent": pause["id"]} if pause["cid"] == span.cid else {"links": [pause]}
        data = {"outcome": _outcome(answer), "by": "human", "value": answer}
        invocation.approval = emit("decision", "approval", data, span, **cause)
        invocation.causes.append(invocation.approval)
    record_update("input", inputs, span)


def record_update(node: str, output: Any, within: Span | None) -> None:
    """Messages are left out: they are events already."""
    for update in listed(output):
        update = update.update if _is_command(update) else update
        if hasattr(type(update), "model_fields") or hasattr(type(update), "__dataclass_fields__"):
            update = {} if is_message(update) else getattr(update, "__dict__", {})
        values = {
            key: value
            for key, value in mapping(update).items()
            if key != "messages" and not any(map(is_message, listed(value)[:1]))
        }
        if values:
            emit("state", node, snapshot(values), within)


def record_interrupt(invocation: Invocation, identity: str, request: Any) -> None:
    if identity not in invocation.interrupts:  # it is seen again in each graph that it leaves
        invocation.interrupts.add(identity)
        span = invocation.begin()
        event = emit("decision", "interrupt", {"outcome": "paused", "by": "agent", "value": snapshot(request)}, span)
        remember(_paused, invocation.thread_id, {"cid": span.cid, "id": event})


def _is_command(value: Any) -> bool:
    return type(value).__name__ == "Command" and type(value).__module__.startswith("langgraph.")


def _outcome(answer: Any) -> str:
    """An answer is free in form. It is read only where it says one thing in a usual word."""
    found = set()
    pending = [answer]
    for value in pending:
        if isinstance(value, dict):
            keys = ("decisions", "decision", "type", "action", "approve", "approved")
            pending += [value[key] for key in keys if key in value]
        elif isinstance(value, list):
            pending += value
        else:
            found.add(_OUTCOMES.get(str(value).strip().lower(), "resumed"))
    return found.pop() if len(found) == 1 else "resumed"
