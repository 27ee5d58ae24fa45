"""A bundle as it stood at a moment.

A finished event carries its start time but also its outcome, so going by `ts` alone would show the future. Work that
was under way is therefore rebuilt from the fields that are known when it begins.
"""

from collections.abc import Callable
from itertools import takewhile

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import parse_event
from crumbs_core.storage.interface import microseconds
from crumbs_mcp._runs.conversation import awaits_result, context_of, results_by_call

_REQUEST = ("method", "url", "route", "request_headers", "request_body", "caller")
_KNOWN_AT_START = {
    "http.server": _REQUEST,
    "http.client": _REQUEST,
    "db.query": ("system", "statement", "params", "operation", "table", "caller"),
    "llm.call": ("provider", "model", "prompt_version", "tools", "context"),
    "tool.call": ("arguments", "command", "category", "path", "cwd"),
    "retrieval": ("query",),
    "process": ("command",),
    "span": ("agent", "project"),
    "ui.action": ("action", "target", "url"),
}
_OUTCOMES = ("message", "tool.result", "file.edit", "db.row", "decision", "state", "exception", "log")
"""Kinds that are nothing but an outcome: until one has ended, nothing of it is known."""
_CALLS = ("llm.call", "tool.call", "db.query", "retrieval")
_CONTAINERS = ("span", "http.server", "process", "test")
_ENVELOPE = ("seq", "id", "ts", "ts_inferred", "kind", "name", "parent", "links", "session", "service")


def at_time(bundle: Bundle, seconds: float) -> list[Event]:
    """The events up to a time, in order. Those that were under way are `open`.

    One without a time of its own counts if a later one in the file had ended.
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
    def running(event: Event) -> bool:
        return event.open or (
            now is not None and event.timed and bool(event.duration_ms) and microseconds(event.end) > now
        )

    def to_come(event: Event) -> bool:
        # Some sources date what a call produced by the call's start.
        call = bundle.by_id.get(event.parent or "")
        undated = call is not None and call.kind in _CALLS and running(call) and event.ts <= call.ts
        return undated or (event.kind in _OUTCOMES and running(event))

    known = {event for event in bundle.events if begun(event) and not to_come(event)}
    if calls := [call for call in bundle.of_kind("llm.call") if call in known]:
        given = [bundle.by_id.get(item) for item in context_of(bundle, calls[-1]) or []]
        known.update(event for event in given if event and event.ts <= calls[-1].ts and not running(event))
    waiting, firsts = _waiting(bundle, known), _first_records(bundle)
    return [_opening(firsts[e.id], e) if running(e) or e.id in waiting else e for e in bundle.events if e in known]


def _waiting(bundle: Bundle, known: set[Event]) -> set[str]:
    """The ids of work that says nothing of its end, but has a result or other parts still to come."""
    results = results_by_call(bundle.events)
    waiting = {call for call, result in results.items() if result not in known}
    # A call that is never answered is open until the conversation goes on without it.
    said = (event for event in reversed(bundle.of_kind("message", "llm.call", "tool.call")) if event in known)
    last_calls = takewhile(lambda event: event.kind == "tool.call", said)
    waiting |= {call.id for call in last_calls if call.id not in results and awaits_result(call)}
    above: set[str] = set()
    for event in bundle.events:
        if event not in known and event.kind != "note":
            while (parent := bundle.by_id.get(event.parent or "")) and parent.id not in above:
                above.add((event := parent).id)
    untimed = [event for event in bundle.of_kind(*_CONTAINERS) if event.duration_ms is None or not event.timed]
    return waiting | {event.id for event in untimed if event.id in above}


def _opening(event: Event, latest: Event) -> Event:
    data = {key: event.data[key] for key in _KNOWN_AT_START.get(event.kind, ()) if key in event.data}
    if event.kind == "http.server" and "request_body" in latest.data:  # it is stored only with the request's end
        data["request_body"] = latest.data["request_body"]
    if event.kind == "tool.call" and not data and event.duration_ms is None:
        data = event.data  # logged in one go, with the arguments under keys of the user's own
    record = {key: event.record[key] for key in _ENVELOPE if key in event.record}
    if event.kind == "span" and "agent" in data and event.duration_ms is None:
        record["name"] = data["agent"]  # an imported run is named afterwards, by what came of it
    return parse_event(record | {"phase": "start", "data": data})
