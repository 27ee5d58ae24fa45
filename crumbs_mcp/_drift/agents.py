"""The features of an AI agent's run. Events that were logged by hand may hold their facts under other names."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, mappings_of, number_of, text_of
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._drift.profile import Profile, Scope

KINDS = frozenset({"message", "llm.call", "tool.call", "tool.result", "retrieval", "decision", "state", "file.edit"})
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
_FIELDS, _DEPTH = 40, 3


def profile_agent(bundle: Bundle, profile: Profile) -> None:
    """Add the features of the agent's part of a run, if it has one."""
    events = [event for event in bundle.events if event.kind in KINDS]
    if not events and not bundle.overview.agent:
        return
    run = Scope(events[0].service if events else bundle.overview.service, bundle.overview.agent)
    profile.scopes.add(run)
    _tools(bundle, profile, run)
    _models(bundle, profile, run)
    _replies(bundle, profile, run)
    for event in events:
        if event.kind == "decision":
            profile.flag(run, "decision", event.name, seq=event.seq)
            if outcome := _outcome(event):
                profile.flag(run._replace(part=f"decision {event.name}"), "outcome", event.name, outcome, seq=event.seq)
        elif event.kind == "retrieval":
            profile.flag(run, "step", f"retrieval {event.name}", seq=event.seq)
            profile.scopes.add(scope := run._replace(part=f"retrieval {event.name}"))
            if event.data.get("documents") == []:
                profile.flag(scope, "empty_retrieval", event.name, seq=event.seq)
        for key, value in event.data.items():
            if value is True and _MARK.search(key):
                profile.flag(run, "marked", key, seq=event.seq)


def _tools(bundle: Bundle, profile: Profile, run: Scope) -> None:
    for tool, calls in Counter(event.name for event in bundle.of_kind("tool.call")).items():
        profile.measure(run, "tool_calls", tool, calls)
    for event in bundle.of_kind("tool.call", "tool.result"):
        parent = bundle.by_id.get(event.parent or "")
        call = parent if parent and parent.kind == "tool.call" and event.kind == "tool.result" else None
        tool = (call or event).name
        profile.flag(run, "tool", tool, seq=event.seq)
        profile.scopes.add(scope := run._replace(part=f"tool {tool}"))
        if event.failed or (not event.status and (event.data.get("error") or event.text("status") == "error")):
            profile.flag(scope, "tool_error", tool, seq=event.seq)
        elif event.status == "denied":
            profile.flag(scope, "tool_denied", tool, seq=event.seq)
        elif event.kind == "tool.result":
            output = next((event.data[key] for key in _OUTPUT_KEYS if key in event.data), event.data)
            for part in islice(_shape(_parsed(output), "", _DEPTH), _FIELDS * 3):
                profile.flag(run._replace(part=f"reply {tool}"), "tool_reply", tool, part, seq=event.seq)
        if event.timed and event.duration_ms is not None:
            profile.measure(run, "tool_duration", tool, event.duration_ms)
        elif call and call.timed and event.timed and call.duration_ms is None:
            profile.measure(run, "tool_duration", tool, max(0.0, event.ts - call.ts) * 1000)


def _parsed(output: Any) -> Any:
    """Model APIs carry a tool's reply as text, or as a list of blocks of text."""
    if (blocks := mappings_of(output)) and blocks[0].get("type") == "text":
        output = blocks[0].get("text")
    if isinstance(output, str) and output.lstrip().startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(output)
    return output


def _shape(value: Any, path: str, depth: int) -> Iterator[str]:
    """Each field with its type, as in `items[].price: number`."""
    if isinstance(value, dict) and value and depth:
        for key, item in islice(value.items(), _FIELDS):
            yield from _shape(item, f"{path}.{key}" if path else key, depth - 1)
    elif isinstance(value, list) and value and depth:
        yield from _shape(value[0], f"{path}[]", depth - 1)
    else:
        kinds = {str: "text", int: "number", float: "number", bool: "boolean", dict: "object", list: "list"}
        kind = ("empty " if value in ("", [], {}) else "") + kinds.get(type(value), "null")
        yield f"{path}: {kind}" if path else kind


def _models(bundle: Bundle, profile: Profile, run: Scope) -> None:
    tokens: Counter[str] = Counter()
    calls = bundle.of_kind("llm.call")
    for event in bundle.of_kind("llm.call", "message", "state", "span"):
        for signal in ("model", "prompt_version", "finish_reason"):
            value = event.data.get(signal, event.name if (signal, event.kind) == ("model", "llm.call") else None)
            if isinstance(value, str | int | float):
                profile.flag(run._replace(part=signal), signal, "", str(value), seq=event.seq)
        if event.kind == "llm.call" or not calls:
            usage = event.mapping("usage") | event.data
            for side, keys in _TOKEN_KEYS.items():
                tokens[side] += int(next(filter(None, (number_of(usage.get(key)) for key in keys)), 0))
    for side, number in tokens.items():
        if number > 0 and not (side == "total" and tokens["input"]):
            profile.measure(run, "tokens", side, number)
    if calls:
        profile.measure(run, "model_calls", "", len(calls))
    for call in calls:
        if call.timed and call.duration_ms is not None:
            profile.measure(run, "model_duration", "", call.duration_ms)
        if call.failed:
            profile.flag(run, "failure", "model calls", seq=call.seq)
        if call.data.get("refusal") or ending_of(call.data) in ("refused", "filtered"):
            profile.flag(run, "refusal", seq=call.seq)
        for tool, schema in call.mapping("tools").items():
            digest = zlib.crc32(orjson.dumps(schema, option=orjson.OPT_SORT_KEYS))
            profile.flag(run._replace(part=f"schema {tool}"), "tool_schema", tool, f"{digest:08x}", seq=call.seq)


def _replies(bundle: Bundle, profile: Profile, run: Scope) -> None:
    speakers = (*_ASSISTANTS, (run.agent or "assistant").lower())
    said = [event for event in bundle.of_kind("message") if (event.text("role") or event.name).lower() in speakers]
    replies = [(event, text) for event in said if (text := _text(event).strip())]
    for event, text in replies:
        if _REFUSAL.search(text[:400]):
            profile.flag(run, "refusal", seq=event.seq)
    if replies:
        event, text = replies[-1]
        profile.flag(run, "reply", seq=event.seq)
        profile.measure(scope := run._replace(part="reply"), "reply_length", "", len(text))
        for structure, pattern in _STRUCTURES.items():
            if pattern.search(text):
                profile.flag(scope, "reply_structure", "", structure, seq=event.seq)


def _text(event: Event) -> str:
    found = next((event.data[key] for key in _TEXT_KEYS if event.data.get(key)), "")
    if isinstance(found, dict):
        return orjson.dumps(found).decode()
    return text_of(found) or "\n".join(text_of(block.get("text")) for block in mappings_of(found))


def _outcome(event: Event) -> str:
    """The value under a usual name, else the only short value, else the status."""
    short = {key: value for key, value in event.data.items() if isinstance(value, str | int) and len(str(value)) <= 80}
    if (key := next((key for key in (*_OUTCOME_KEYS, event.name) if key in short), None)) is not None:
        return str(short[key])
    others = [f"{key}={value}" for key, value in short.items() if key not in ("by", "reason")]
    return others[0] if len(others) == 1 else event.status or ""
