"""A bundle as it stood at a moment.

A finished event carries its start time but also its outcome, so going by `ts` alone would show the future. Work that
was under way is therefore rebuilt from the fields that are known when it begins.
"""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.fields import Field
from crumbs_core.model.kinds import (
    DbQuery,
    DbRow,
    Decision,
    ExceptionEvent,
    FileEdit,
    Http,
    HttpClient,
    HttpServer,
    LlmCall,
    Log,
    Message,
    Note,
    Process,
    Retrieval,
    Span,
    State,
    Test,
    ToolCall,
    ToolResult,
    UiAction,
    parse_event,
)
from crumbs_core.storage.interface import microseconds
from crumbs_mcp._runs.conversation import awaits_result, context_of, results_by_call

_REQUEST = (Http.method, Http.url, HttpServer.route, Http.request_headers, Http.request_body, Event.caller)
_KNOWN_AT_START: dict[type[Event], tuple[Field[Any], ...]] = {
    HttpServer: _REQUEST,
    HttpClient: _REQUEST,
    DbQuery: (DbQuery.system, DbQuery.statement, DbQuery.params, DbQuery.operation, DbQuery.table, Event.caller),
    LlmCall: (LlmCall.provider, LlmCall.model, LlmCall.prompt_version, LlmCall.tools, LlmCall.context),
    ToolCall: (ToolCall.arguments, ToolCall.command, ToolCall.category, ToolCall.path, ToolCall.cwd),
    Retrieval: (Retrieval.query,),
    Process: (Process.command,),
    Span: (Span.agent, Span.project),
    UiAction: (UiAction.action, UiAction.target, UiAction.url),
}
_OUTCOMES = (Message, ToolResult, FileEdit, DbRow, Decision, State, ExceptionEvent, Log)
"""Kinds that are nothing but an outcome: until one has ended, nothing of it is known."""
_CALLS = (LlmCall, ToolCall, DbQuery, Retrieval)
_CONTAINERS = (Span, HttpServer, Process, Test)
_ENVELOPE = ("seq", "id", "ts", "ts_inferred", "kind", "name", "parent", "links", "session", "service")


def at_time(bundle: Bundle, seconds: float) -> list[Event]:
    """Return the events up to a time, in order. Those that were under way are `open`.

    An event without a time of its own counts if a later one in the file had ended.
    """
    now = microseconds(seconds)
    last = max((e.seq for e in bundle.events if e.timed and not e.open and microseconds(e.end) <= now), default=0)
    return _view(bundle, now, lambda event: microseconds(event.ts) <= now if event.timed else event.seq <= last)


def at_event(bundle: Bundle, anchor: Event) -> list[Event]:
    """As `at_time`, when an event began. Among events of the same time, or of none, the file's order decides."""
    around, firsts = {anchor, *bundle.ancestors(anchor)}, _first_records(bundle)

    def begun(event: Event) -> bool:
        if event.timed and anchor.timed and event.ts != anchor.ts:
            return event.ts < anchor.ts or event in around
        return firsts[event.id].seq <= firsts[anchor.id].seq or event in around

    return _view(bundle, microseconds(anchor.ts) if anchor.timed else None, begun)


def at_end(bundle: Bundle) -> list[Event]:
    """As `at_time`, after the last event."""
    return _view(bundle, None, lambda event: True)


def _first_records(bundle: Bundle) -> dict[str, Event]:
    return {event.id: event for event in reversed(bundle.stored)}


def _view(bundle: Bundle, now: int | None, begun: Callable[[Event], bool]) -> list[Event]:
    def is_running(event: Event) -> bool:
        ends_later = now is not None and event.timed and bool(event.duration_ms) and microseconds(event.end) > now
        return event.open or ends_later

    def is_still_to_come(event: Event) -> bool:
        call = bundle.by_id.get(event.parent or "")
        if isinstance(call, _CALLS) and is_running(call) and event.ts <= call.ts:
            return True  # some sources give a call's output the time of the call's start
        return isinstance(event, _OUTCOMES) and is_running(event)

    known = {event for event in bundle.events if begun(event) and not is_still_to_come(event)}
    if calls := [call for call in bundle.of(LlmCall) if call in known]:
        given = [bundle.by_id.get(item) for item in context_of(bundle, calls[-1]) or []]
        known.update(event for event in given if event and event.ts <= calls[-1].ts and not is_running(event))
    waiting, firsts = _waiting(bundle, known), _first_records(bundle)
    return [
        _as_it_began(firsts[event.id], event) if is_running(event) or event.id in waiting else event
        for event in bundle.events
        if event in known
    ]


def _waiting(bundle: Bundle, known: set[Event]) -> set[str]:
    """Return the ids of work that has no recorded end, but has a result or other parts still to come."""
    results = results_by_call(bundle.events)
    waiting = {call for call, result in results.items() if result not in known}
    # A call that is never answered is open until the conversation goes on without it.
    latest = (event for event in reversed(bundle.of(Message, LlmCall, ToolCall)) if event in known)
    last_calls = takewhile(lambda event: isinstance(event, ToolCall), latest)
    waiting |= {call.id for call in last_calls if call.id not in results and awaits_result(call)}
    above = _ancestor_ids(bundle, [e for e in bundle.events if e not in known and not isinstance(e, Note)])
    untimed = [event for event in bundle.of(*_CONTAINERS) if event.duration_ms is None or not event.timed]
    return waiting | {event.id for event in untimed if event.id in above}


def _ancestor_ids(bundle: Bundle, events: list[Event]) -> set[str]:
    found: set[str] = set()
    for event in events:
        parent = bundle.by_id.get(event.parent or "")
        while parent and parent.id not in found:
            found.add(parent.id)
            parent = bundle.by_id.get(parent.parent or "")
    return found


def _as_it_began(first: Event, latest: Event) -> Event:
    """Return an open event with only the fields that were known at its start."""
    data = {field.key: first.data[field.key] for field in _KNOWN_AT_START.get(type(first), ()) if first.has(field)}
    if isinstance(latest, HttpServer) and latest.has(Http.request_body):  # it is stored only with the request's end
        data[Http.request_body.key] = latest.request_body
    if isinstance(first, ToolCall) and not data and first.duration_ms is None:
        data = first.data  # logged in one go, with the arguments under keys of the user's own
    record = {key: first.record[key] for key in _ENVELOPE if key in first.record}
    if isinstance(first, Span) and first.agent and first.duration_ms is None:
        record["name"] = first.agent  # an imported run is named afterwards, by what came of it
    return parse_event(record | {"phase": "start", "data": data})
