"""Extracts the features of an AI agent's run. Events that were logged by hand may hold a fact under another key."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import orjson

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, mapping_of, mappings_of, number_of, text_of
from crumbs_core.model.kinds import Decision, FileEdit, LlmCall, Message, Retrieval, Span, State, ToolCall, ToolResult
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._drift.profile import MODEL_CALLS, Profile, Scope

AGENT_KINDS = frozenset(
    view.KIND for view in (Message, LlmCall, ToolCall, ToolResult, Retrieval, Decision, State, FileEdit)
)
_ASSISTANTS = ("assistant", "ai", "agent", "bot", "model", "reply", "answer", "response")
_TEXT_KEYS = ("text", "content", "message", "reply", "answer", "response", "output")
_OUTPUT_KEYS = ("output", "result", "response", "content")
_OUTCOME_KEYS = ("outcome", "decision", "choice", "verdict", "action", "result", "value", "label", "route", "status")
_MARK = re.compile(r"refus|escalat|overrid|approv|hand_?off|handed|fallback", re.IGNORECASE)
_TOKEN_KEYS = {
    "input": ("input_tokens", "prompt_tokens"),
    "output": ("output_tokens", "completion_tokens"),
    "total": ("total_tokens", "tokens"),
}
_REFUSAL = re.compile(
    r"\bI(?: (?:can ?not|can['’]t|won['’]t|will not)|(?: am|['’]m) (?:unable|not able|not allowed|not permitted) to)"
    r" (?:be able to )?(?:help|assist|do|provide|comply|share|answer|fulfil|support|discuss|process|give)"
    r"|\bI (?:must|have to) (?:decline|refuse)|\bsorry,? (?:but )?I (?:can ?not|can['’]t|won['’]t)",
    re.IGNORECASE,
)
_LIST_ITEM = re.compile(r"^ {0,8}(?:[-*•]|\d{1,3}[.)]) ", re.MULTILINE)
_JSON_START = re.compile(r'\A\s*(?:\{\s*"|\[\s*[{"])')
_STRUCTURES = {
    "a list": _LIST_ITEM,
    "a heading": re.compile(r"^#{1,6} ", re.MULTILINE),
    "a code block": re.compile(r"^```", re.MULTILINE),
    "a table": re.compile(r"^\|.*\|$", re.MULTILINE),
    "a link": re.compile(r"https?://"),
    "JSON": _JSON_START,
    "a closing question": re.compile(r"[?？]\Z"),
}
_TYPE_NAMES = {str: "text", int: "number", float: "number", bool: "boolean", dict: "object", list: "list"}
_MAX_KEYS_PER_OBJECT, _MAX_FIELDS, _MAX_DEPTH = 40, 120, 3
_MAX_OUTCOME_LENGTH = 80
_REFUSAL_WITHIN = 400


def add_agent_features(bundle: Bundle, profile: Profile) -> None:
    """Add the features of the agent's part of a run, if it has one."""
    events = [event for event in bundle.events if event.kind in AGENT_KINDS]
    if not events and not bundle.overview.agent:
        return
    run = Scope(events[0].service if events else bundle.overview.service, bundle.overview.agent)
    profile.scopes.add(run)
    _add_tools(bundle, profile, run)
    _add_model_settings(bundle, profile, run)
    _add_model_calls(bundle, profile, run)
    _add_replies(bundle, profile, run)
    for event in events:
        if isinstance(event, Decision):
            profile.flag(run, "decision", event.name, seq=event.seq)
            if outcome := _outcome(event):
                profile.flag(run._replace(part=f"decision {event.name}"), "outcome", event.name, outcome, seq=event.seq)
        elif isinstance(event, Retrieval):
            profile.flag(run, "step", f"retrieval {event.name}", seq=event.seq)
            scope = run._replace(part=f"retrieval {event.name}")
            profile.scopes.add(scope)
            if event.documents == []:
                profile.flag(scope, "empty_retrieval", event.name, seq=event.seq)
        for key, value in event.data.items():
            if value is True and _MARK.search(key):
                profile.flag(run, "marked", key, seq=event.seq)


def _add_tools(bundle: Bundle, profile: Profile, run: Scope) -> None:
    for tool, calls in Counter(call.name for call in bundle.of(ToolCall)).items():
        profile.measure(run, "tool_calls", tool, calls)
    for event in bundle.of(ToolCall, ToolResult):
        parent = bundle.by_id.get(event.parent or "")
        call = parent if isinstance(parent, ToolCall) and isinstance(event, ToolResult) else None
        tool = (call or event).name
        profile.flag(run, "tool", tool, seq=event.seq)
        scope = run._replace(part=f"tool {tool}")
        profile.scopes.add(scope)
        if _tool_failed(event):
            profile.flag(scope, "tool_error", tool, seq=event.seq)
        elif event.status == "denied":
            profile.flag(scope, "tool_denied", tool, seq=event.seq)
        elif isinstance(event, ToolResult):
            for field in islice(_fields(_output(event)), _MAX_FIELDS):
                profile.flag(run._replace(part=f"reply {tool}"), "tool_reply", tool, field, seq=event.seq)
        if event.timed and event.duration_ms is not None:
            profile.measure(run, "tool_duration", tool, event.duration_ms)
        elif call and call.timed and event.timed and call.duration_ms is None:
            profile.measure(run, "tool_duration", tool, max(0.0, event.ts - call.ts) * 1000)


def _tool_failed(event: Event) -> bool:
    return event.failed if event.status else bool(event.data.get("error") or event.data.get("status") == "error")


def _output(result: ToolResult) -> object:
    """Model APIs carry a tool's reply as JSON text, or as a list of blocks of text."""
    output = next((result.data[key] for key in _OUTPUT_KEYS if key in result.data), result.data)
    blocks = mappings_of(output)
    if blocks and blocks[0].get("type") == "text":
        output = blocks[0].get("text")
    if isinstance(output, str) and output.lstrip().startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(output)
    return output


def _fields(value: object, path: str = "", depth: int = _MAX_DEPTH) -> Iterator[str]:
    """Yield each field with its type, as in `items[].price: number`."""
    if isinstance(value, dict) and value and depth:
        for key, item in islice(value.items(), _MAX_KEYS_PER_OBJECT):
            yield from _fields(item, f"{path}.{key}" if path else key, depth - 1)
    elif isinstance(value, list) and value and depth:
        yield from _fields(value[0], f"{path}[]", depth - 1)
    else:
        type_name = _TYPE_NAMES.get(type(value), "null")
        if value in ("", [], {}):
            type_name = f"empty {type_name}"
        yield f"{path}: {type_name}" if path else type_name


def _add_model_settings(bundle: Bundle, profile: Profile, run: Scope) -> None:
    """An agent that logs no model calls may note the model on a message, a state or a span."""
    for event in bundle.of(LlmCall, Message, State, Span):
        settings = {"model": event.name} | event.data if isinstance(event, LlmCall) else event.data
        for signal in ("model", "prompt_version", "finish_reason"):
            if isinstance(value := settings.get(signal), str | int | float):
                profile.flag(run._replace(part=signal), signal, "", str(value), seq=event.seq)


def _add_model_calls(bundle: Bundle, profile: Profile, run: Scope) -> None:
    calls = bundle.of(LlmCall)
    tokens = _count_tokens(calls or bundle.of(Message, State, Span))
    for side, count in tokens.items():
        if count > 0 and not (side == "total" and tokens["input"]):
            profile.measure(run, "tokens", side, count)
    if calls:
        profile.measure(run, "model_calls", "", len(calls))
    for call in calls:
        if call.timed and call.duration_ms is not None:
            profile.measure(run, "model_duration", "", call.duration_ms)
        if call.failed:
            profile.flag(run, "failure", MODEL_CALLS, seq=call.seq)
        if call.data.get("refusal") or ending_of(call.data) in ("refused", "filtered"):  # `refusal` may be its text
            profile.flag(run, "refusal", seq=call.seq)
        for tool, schema in call.tools.items():
            digest = zlib.crc32(orjson.dumps(schema, option=orjson.OPT_SORT_KEYS))
            profile.flag(run._replace(part=f"schema {tool}"), "tool_schema", tool, f"{digest:08x}", seq=call.seq)


def _count_tokens(events: Sequence[Event]) -> Counter[str]:
    tokens: Counter[str] = Counter()
    for event in events:
        usage = mapping_of(event.data.get("usage")) | event.data
        for side, keys in _TOKEN_KEYS.items():
            counts = (number_of(usage.get(key)) for key in keys)
            tokens[side] += int(next(filter(None, counts), 0))
    return tokens


def _add_replies(bundle: Bundle, profile: Profile, run: Scope) -> None:
    speakers = (*_ASSISTANTS, (run.agent or "assistant").lower())
    messages = [message for message in bundle.of(Message) if (message.role or message.name).lower() in speakers]
    replies = [(message, text) for message in messages if (text := _text(message).strip())]
    for message, text in replies:
        if _REFUSAL.search(text[:_REFUSAL_WITHIN]):
            profile.flag(run, "refusal", seq=message.seq)
    if replies:
        message, text = replies[-1]
        scope = run._replace(part="reply")
        profile.flag(run, "reply", seq=message.seq)
        profile.measure(scope, "reply_length", "", len(text))
        for structure, pattern in _STRUCTURES.items():
            if pattern.search(text):
                profile.flag(scope, "reply_structure", "", structure, seq=message.seq)


def _text(message: Message) -> str:
    content = next((message.data[key] for key in _TEXT_KEYS if message.data.get(key)), "")
    if isinstance(content, dict):
        return orjson.dumps(content).decode()
    return text_of(content) or "\n".join(text_of(block.get("text")) for block in mappings_of(content))


def _outcome(decision: Decision) -> str:
    """Return the value under a usual key, else the only short value, else the status."""
    scalars = {key: str(value) for key, value in decision.data.items() if isinstance(value, str | int)}
    short = {key: value for key, value in scalars.items() if len(value) <= _MAX_OUTCOME_LENGTH}
    for key in (*_OUTCOME_KEYS, decision.name):
        if key in short:
            return short[key]
    others = [f"{key}={value}" for key, value in short.items() if key not in ("by", "reason")]
    return others[0] if len(others) == 1 else decision.status or ""
