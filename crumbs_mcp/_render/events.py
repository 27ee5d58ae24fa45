"""Any event in one line, with what it carried. What a user logged under keys of their own is shown as it is."""

from collections.abc import Callable
from typing import Any

from crumbs_core.model.event import Event, text_of
from crumbs_core.model.naming import own_frames
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, describe_change, label, reply, statement, thrown
from crumbs_mcp._render.quoting import name, quote, value

INLINE_CONTENT = ("prompt", "messages", "input", "response", "output", "completion")
"""Where users who log a model call by hand put what went in and came out."""


def describe(event: Event, limit: int = 160) -> str:
    """`limit` is the room for each recorded value, in characters."""
    parts = [_WORDINGS.get(event.kind, _other)(event, limit)]
    if event.kind not in ("exception", "log") and (ending := _ending(event)):
        parts.append(ending)
    if event.kind in _WORDINGS and event.kind != "tool.result" and event.text("error"):
        parts.append(quote(event.text("error"), limit))
    return " ".join(filter(None, parts))


def exchange(call: Event, result: Event, limit: int = 160) -> str:
    """A tool call with what came back."""
    return " ".join(filter(None, [_tool_call(call, limit), "->", _ending(result), _output(result, limit)]))


def shown(recorded: Any, limit: int) -> str:
    """A value of any type; text stands without a second pair of quotation marks."""
    return quote(recorded, limit) if isinstance(recorded, str) else value(recorded, limit)


def is_prompt(event: Event) -> bool:
    """Whether it is something that a person said to an agent."""
    return event.kind == "message" and (event.text("role") or event.name).lower() in ("user", "human")


def _ending(event: Event) -> str:
    return "FAILED" if event.failed else "DENIED" if event.status == "denied" else ""


def _content(event: Event, limit: int, *keys: str) -> str:
    key = next((key for key in keys if key in event.data), None)
    return shown(event.data[key], limit) if key else value(event.data, limit) if event.data else ""


def _other(event: Event, limit: int) -> str:
    return f"{label(event)} {_content(event, limit)}".rstrip()


def _work(event: Event, limit: int) -> str:
    exit_code = event.number("exit_code")
    result = reply(event) or ("" if exit_code is None else f" -> exit {exit_code:.0f}")
    agent = f"run of {name(event.text('agent'), 60)}" if event.text("agent") else ""
    what = [agent, "" if agent and event.name == event.text("agent") else label(event)]
    body = event.data.get("response_body") if event.kind == "http.client" or event.failed else None
    said = event.text("message") or body
    return ": ".join(filter(None, what)) + result + (f" {shown(said, limit)}" if said else "")


def _query(event: Event, limit: int) -> str:
    rows, number = event.mappings("rows"), event.number("row_count")
    result = "" if number is None else f" -> {phrases.count(number, 'row')}"
    if folded := event.number("folded"):
        result = f" ({phrases.count(folded, 'further run')}, only counted){result}"
    return statement(event, limit) + result + (f" {value(rows if rows[1:] else rows[0], limit)}" if rows else "")


def _exception(event: Event, limit: int) -> str:
    frame = next(iter(own_frames(event.data)), {})
    place = f"{text_of(frame.get('file'))}:{frame.get('line')}"
    verb = "caught" if event.data.get("handled") else "raised"
    return f"{verb} {thrown(event.data, event.name, limit)}" + (f" at {name(place)}" if frame.get("file") else "")


def _log(event: Event, limit: int) -> str:
    level = f" {name(event.text('level'), 12)}" if event.text("level") else ""
    return f"log{level} {_content(event, limit, 'message', 'text') or name(event.name)}{at(event)}"


def _message(event: Event, limit: int) -> str:
    return f"message from {name(event.name or event.text('role'), 40)}: {_content(event, limit, 'text', 'content')}"


def _model_call(event: Event, limit: int) -> str:
    parts = [f"model call {name(event.text('model') or event.name, 60)}"]
    tokens = event.number("input_tokens"), event.number("output_tokens")
    if None not in tokens:
        parts.append("{:.0f} tokens in, {:.0f} out".format(*tokens))
    if ending := ending_of(event.data):
        reason = event.text("finish_reason")
        parts.append(f"stopped by {name(reason, 40)}" if ending_of({"finish_reason": reason}) else ending)
    if event.status == "unknown":
        parts.append("its reply was not read to the end")
    parts += [f"{key} {shown(event.data[key], limit)}" for key in INLINE_CONTENT if key in event.data]
    return ", ".join(parts)


def _tool_call(event: Event, limit: int) -> str:
    return f"call {name(event.name, 60)} {_content(event, limit, 'command', 'arguments')}".rstrip()


def _output(event: Event, limit: int) -> str:
    code = event.number("exit_code")
    return (f"exit {code:.0f} " if code else "") + (_content(event, limit, "output") or "nothing")


def _retrieval(event: Event, limit: int) -> str:
    documents = event.data.get("documents")
    if not isinstance(documents, list):
        return _other(event, limit)
    found = phrases.count(len(documents), "document") + (f" {value(documents, limit)}" if documents else "")
    return f"retrieval {quote(event.text('query') or event.name, limit)} -> {found}"


def _edit(event: Event, limit: int) -> str:
    if event.data.get("partial") and not (event.text("before") or event.text("after")):
        return f"edit {name(event.text('path') or event.name, 160)}: its lines are not recorded"
    old, new = (event.text(side).split("\n") for side in ("before", "after"))
    both = set(old) & set(new)
    before, after = (quote("\n".join(line for line in side if line not in both), limit // 2) for side in (old, new))
    return f"edit {name(event.text('path') or event.name, 160)}: {before} -> {after}"


_WORDINGS: dict[str, Callable[[Event, int], str]] = {
    **dict.fromkeys(("http.server", "http.client", "span", "process", "test", "ui.action"), _work),
    "db.query": _query,
    "db.row": describe_change,
    "exception": _exception,
    "log": _log,
    "message": _message,
    "llm.call": _model_call,
    "tool.call": _tool_call,
    "tool.result": lambda event, limit: f"result of {name(event.name, 60)}: {_output(event, limit)}",
    "retrieval": _retrieval,
    "file.edit": _edit,
}
