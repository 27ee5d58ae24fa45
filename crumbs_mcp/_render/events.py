"""Any event in one line, with what it carried. What a user logged under keys of their own is shown as it is."""

from collections.abc import Callable
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    Cache,
    DbQuery,
    DbRow,
    ExceptionEvent,
    FileEdit,
    Http,
    HttpClient,
    HttpServer,
    LlmCall,
    Log,
    Message,
    Process,
    Retrieval,
    Span,
    Test,
    ToolCall,
    ToolResult,
    UiAction,
    UiChange,
    UiRecording,
    Work,
)
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._render import phrases
from crumbs_mcp._render.caches import cache_line
from crumbs_mcp._render.labels import action_line, at, describe_change, frame_place, label, result, statement, thrown
from crumbs_mcp._render.quoting import name, quote, value
from crumbs_mcp._runs.conversation import INLINE_CONTENT


def describe(event: Event, limit: int = 160) -> str:
    """Return an event in one line. `limit` is the room for each recorded value, in characters."""
    describer = _DESCRIBERS.get(type(event))
    parts = [(describer or _other)(event, limit)]
    if not isinstance(event, (ExceptionEvent, Log)):
        parts.append(_status(event))
    if describer and event.error and not isinstance(event, ToolResult):
        parts.append(quote(event.error, limit))
    return " ".join(filter(None, parts))


def exchange(call: ToolCall, returned: ToolResult, limit: int = 160) -> str:
    """Return a tool call with what came back."""
    return " ".join(filter(None, [_tool_call(call, limit), "->", _status(returned), _output(returned, limit)]))


def _quoted(recorded: Any, limit: int) -> str:
    """Quote a value of any type. Unlike `value`, it gives text no second pair of quotation marks."""
    return quote(recorded, limit) if isinstance(recorded, str) else value(recorded, limit)


def _status(event: Event) -> str:
    if event.failed:
        return "FAILED"
    return "DENIED" if event.status == "denied" else ""


def _content(event: Event, limit: int, *keys: str) -> str:
    """Return the value of the first of some keys that the event has, or else all of its data."""
    for key in keys:
        if key in event.data:
            return _quoted(event.data[key], limit)
    return value(event.data, limit) if event.data else ""


def _other(event: Event, limit: int) -> str:
    return f"{label(event)} {_content(event, limit)}".rstrip()


def _work(event: Event, limit: int) -> str:
    text = label(event)
    if agent := Work.agent.of(event):
        text = f"run of {name(agent, 60)}" + ("" if event.name == agent else f": {text}")
    body = Http.response_body.of(event) if isinstance(event, HttpClient) or event.failed else None
    content = Test.message.of(event) or body
    return text + result(event) + (f" {_quoted(content, limit)}" if content else "")


def _query(query: DbQuery, limit: int) -> str:
    text = statement(query, limit)
    if query.folded:
        text += f" ({phrases.count(query.folded, 'further run')}, only counted)"
    if query.row_count is not None:
        text += f" -> {phrases.count(query.row_count, 'row')}"
    if rows := query.rows:
        text += f" {value(rows[0] if len(rows) == 1 else rows, limit)}"
    return text


def _exception(exception: ExceptionEvent, limit: int) -> str:
    verb = "caught" if exception.handled else "raised"
    text = f"{verb} {thrown(exception.type or exception.name, exception.message, limit)}"
    frames = exception.own_frames
    return f"{text} at {name(frame_place(frames[0]))}" if frames and frames[0].file else text


def _log(record: Log, limit: int) -> str:
    if record.name in ("websocket sent", "websocket received"):
        return f"{record.name} {quote(record.message, limit)}"
    level = f" {name(record.level, 12)}" if record.level else ""
    return f"log{level} {_content(record, limit, 'message', 'text') or name(record.name)}{at(record)}"


def _message(message: Message, limit: int) -> str:
    return f"message from {name(message.name or message.role, 40)}: {_content(message, limit, 'text', 'content')}"


def _model_call(call: LlmCall, limit: int) -> str:
    parts = [f"model call {name(call.model or call.name, 60)}"]
    if call.input_tokens is not None and call.output_tokens is not None:
        parts.append(f"{call.input_tokens:.0f} tokens in, {call.output_tokens:.0f} out")
    if ending_of({"finish_reason": call.finish_reason}):
        parts.append(f"stopped by {name(call.finish_reason, 40)}")
    elif ending := ending_of(call.data):
        parts.append(ending)
    if call.status == "unknown":
        parts.append("its reply was not read to the end")
    parts += [f"{key} {_quoted(call.data[key], limit)}" for key in INLINE_CONTENT if key in call.data]
    return ", ".join(parts)


def _tool_call(call: ToolCall, limit: int) -> str:
    return f"call {name(call.name, 60)} {_content(call, limit, 'command', 'arguments')}".rstrip()


def _tool_result(returned: ToolResult, limit: int) -> str:
    return f"result of {name(returned.name, 60)}: {_output(returned, limit)}"


def _output(returned: ToolResult, limit: int) -> str:
    output = _content(returned, limit, "output") or "nothing"
    return f"exit {returned.exit_code:.0f} {output}" if returned.exit_code else output


def _retrieval(retrieval: Retrieval, limit: int) -> str:
    documents = retrieval.documents
    if not isinstance(documents, list):
        return _other(retrieval, limit)
    found = phrases.count(len(documents), "document") + (f" {value(documents, limit)}" if documents else "")
    return f"retrieval {quote(retrieval.query or retrieval.name, limit)} -> {found}"


def _edit(edit: FileEdit, limit: int) -> str:
    path = name(edit.path or edit.name, 160)
    if edit.partial and not (edit.before or edit.after):
        return f"edit {path}: its lines are not recorded"
    old, new = edit.before.split("\n"), edit.after.split("\n")
    kept = set(old) & set(new)
    before, after = (quote("\n".join(line for line in side if line not in kept), limit // 2) for side in (old, new))
    return f"edit {path}: {before} -> {after}"


def _page_change(change: UiChange, limit: int) -> str:
    return f"on the page: {quote(change.text, 2 * limit)}"


def _page_recording(recording: UiRecording, limit: int) -> str:
    if recording.not_recorded:
        return f"the page has no replay: {quote(recording.not_recorded, limit)}"
    if recording.until_ms is None:
        return f"the page's replay lacks {quote(recording.lacks, limit)}"
    return f"{name(recording.name)} of {phrases.duration(recording.until_ms - (recording.from_ms or 0))}"


_DESCRIBERS: dict[type[Event], Callable[[Any, int], str]] = {
    **dict.fromkeys((HttpServer, HttpClient, Span, Process, Test), _work),
    UiAction: action_line,
    UiChange: _page_change,
    UiRecording: _page_recording,
    DbQuery: _query,
    Cache: cache_line,
    DbRow: describe_change,
    ExceptionEvent: _exception,
    Log: _log,
    Message: _message,
    LlmCall: _model_call,
    ToolCall: _tool_call,
    ToolResult: _tool_result,
    Retrieval: _retrieval,
    FileEdit: _edit,
}
