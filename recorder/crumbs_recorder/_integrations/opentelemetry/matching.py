"""Which of a program's spans are requests, queries and calls that the recorder has too, and copies of the others."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from crumbs_recorder._core import spans, tracing
from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._core.tracing import TracedSpan
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.snapshot import Limits, snapshot

_LIMITS = Limits(depth=20, items=2_000, text=256_000, total=4_000_000)
_MAX_SPAN_IDS = 1000
_MAX_HELD = 100
_MAX_RECENT = 20_000
_EVENT_KINDS = {"SERVER": "http.server", "CLIENT": "http.client"}
_HTTP_ATTRIBUTES = ("http.", "url.", "net.", "network.", "server.", "client.", "user_agent.", "error.type")
_MODEL_OPERATIONS = ("chat", "text_completion")


class _Ids(NamedTuple):
    trace_id: str
    span_id: str
    parent: str | None


class _Start(NamedTuple):
    request: RequestSpans
    events_before: Counter[str]


_starts: WeakKeyDictionary[Any, _Start] = WeakKeyDictionary()
"""The spans that began inside a request."""
_unmatched: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
"""The server and client spans that match no span of ours yet, each with the kind of event that could match."""
_matched: WeakKeyDictionary[Any, None] = WeakKeyDictionary()
"""The spans that match a span of ours."""
recent_ids: dict[int, None] = {}
"""The ids of the latest spans that began inside a request."""


class RequestSpans:
    """What the recorder has seen in one request, and so need not take from the spans."""

    def __init__(self, span: TracedSpan) -> None:
        self.span = span
        self.events: Counter[str] = Counter()
        self.exceptions: set[str] = set()
        self.server_span: Any = None
        self._held: list[dict[str, Any]] = []
        span.held.add(self)

    def add(self, otel_span: Any, span_id: str) -> None:
        """List a span in the request's event, so that the store takes no second copy of it from an exporter."""
        listed = self.span.data.setdefault("span_ids", [])
        if len(listed) < _MAX_SPAN_IDS:
            listed.append(span_id)
        recent_ids[int(span_id, 16)] = None
        if len(recent_ids) > _MAX_RECENT:
            for oldest in list(recent_ids)[: _MAX_RECENT // 2]:
                recent_ids.pop(oldest, None)
        _starts[otel_span] = _Start(self, self.events.copy())

    def emit(self, copy: dict[str, Any]) -> None:
        """An exception ends the inner spans before it reaches the recorder, so those wait for the request's end."""
        raised = any(name == "exception" for name, _, _ in copy["events"])
        if raised and not self.span.finished and len(self._held) < _MAX_HELD:
            self._held.append(copy)
            return
        copy["events"] = [event for event in copy["events"] if not self._has_exception(event[2])]
        if copy["events"] or not copy["recorded"]:
            emit("otel.span", "", copy, self.span)

    def _has_exception(self, attributes: dict[str, Any]) -> bool:
        return str(attributes.get("exception.type", "")).rpartition(".")[2] in self.exceptions

    @guarded
    def release(self) -> None:
        """See `Span.held`. The request's event also gets the attributes that the application put on its span."""
        attributes = _plain(getattr(self.server_span, "attributes", None))
        self.server_span = None
        if own := {name: value for name, value in attributes.items() if not name.startswith(_HTTP_ATTRIBUTES)}:
            self.span.data["attributes"] = own
        while self._held:
            self.emit(self._held.pop(0))


@functools.cache
def follow(current_otel_span: Callable[[], Any]) -> None:
    """Start once the program has a tracer provider."""
    tracing.on_begin.append(functools.partial(_note_request, current_otel_span))
    spans.event_hooks.append(_note_event)


def current_request() -> RequestSpans | None:
    """The request that is being served here."""
    span = current()
    root = span and span.root
    return root.otel_spans if isinstance(root, TracedSpan) and not root.finished else None


@guarded
def _note_event(event: dict[str, Any], span: Span | None) -> None:
    root = span and span.root
    if isinstance(root, TracedSpan) and root.otel_spans:
        root.otel_spans.events[event["kind"]] += 1
        if event["kind"] == "exception":
            root.otel_spans.exceptions.add(event["name"])


@guarded
def _note_request(current_otel_span: Callable[[], Any], span: TracedSpan) -> None:
    """A request has begun, in or out. The program's instrumentation may lie outside ours, and have begun its span."""
    kind = span.event["kind"]
    if kind == "http.server":
        span.otel_spans = RequestSpans(span)
    elif current_request() is None:
        return
    otel_span = current_otel_span()
    if _unmatched.get(otel_span) == kind and (kind == "http.server" or _may_be_http(otel_span)):
        if kind == "http.server":
            span.otel_spans.add(otel_span, _ids(otel_span).span_id)
        _match(otel_span, span)


@guarded
def note_start(otel_span: Any, kind: Any) -> None:
    """The program has begun a span."""
    context, request = otel_span.get_span_context(), current_request()
    if not context.is_valid or context.is_remote or (request and _ids(otel_span).span_id == request.span.id):
        return  # a disabled tracer hands back the parent's ids
    event_kind = _EVENT_KINDS.get(getattr(kind, "name", ""))
    if event_kind:
        _unmatched[otel_span] = event_kind
    if request is None:
        return
    ids, call = _ids(otel_span), tracing.sending.get()
    request.add(otel_span, ids.span_id)
    if event_kind == "http.server" and request.server_span is None:
        _match(otel_span, request.span)
    elif request.span.trace_id is None:  # the program traces its own work, but not its requests
        request.span.take_ids(ids.trace_id, None, None)
    if event_kind == "http.client" and call and call.trace_id is None:
        _match(otel_span, call)


def _may_be_http(otel_span: Any) -> bool:
    """A client span may also be around a call to a model or a remote procedure, which makes the request."""
    attributes = getattr(otel_span, "attributes", None)
    return attributes is None or "http.method" in attributes or "http.request.method" in attributes


def _match(otel_span: Any, span: TracedSpan) -> None:
    del _unmatched[otel_span]
    _matched[otel_span] = None
    if span.otel_spans:
        span.otel_spans.server_span = otel_span
    span.take_ids(*_ids(otel_span))


@guarded
def note_end(otel_span: Any, exported: bool) -> None:
    """Copy a span that has ended, if it is part of a request, or the program has an OTLP exporter and samples it."""
    start = _starts.pop(otel_span, None)
    if start:
        kind = _event_kind(otel_span.attributes)
        if kind is None or start.request.events[kind] == start.events_before[kind]:
            start.request.emit(_copy(otel_span) | {"in_request": True, "recorded": otel_span in _matched})
    elif exported and otel_span.get_span_context().trace_flags.sampled:
        emit("otel.span", "", _copy(otel_span) | {"in_request": False})


def _event_kind(attributes: Mapping[str, Any]) -> str | None:
    """The kind of event that the recorder makes for such a span, if it knows the library."""
    if attributes.get("db.system", attributes.get("db.system.name")) == "redis":
        return "cache"
    if attributes.get("rpc.system") == "aws-api":
        return "http.client"
    if "db.system" in attributes or "db.system.name" in attributes:
        return "db.query"
    is_model_call = attributes.get("gen_ai.operation.name") in _MODEL_OPERATIONS
    return "llm.call" if is_model_call or attributes.get("openinference.span.kind") == "LLM" else None


def _ids(otel_span: Any) -> _Ids:
    context, parent = otel_span.get_span_context(), getattr(otel_span, "parent", None)
    return _Ids(f"{context.trace_id:032x}", f"{context.span_id:016x}", f"{parent.span_id:016x}" if parent else None)


def _copy(otel_span: Any) -> dict[str, Any]:
    """The fields of `crumbs_ingest.otlp.spans.OtlpSpan`."""
    ids, resource = _ids(otel_span), _plain(otel_span.resource.attributes)
    return {
        "trace_id": ids.trace_id,
        "span_id": ids.span_id,
        "parent": ids.parent,
        "name": str(snapshot(otel_span.name)),
        "kind": otel_span.kind.name.lower(),
        "start": otel_span.start_time / 1e9,
        "end": otel_span.end_time / 1e9,
        "status": otel_span.status.status_code.name.lower(),
        "status_message": str(snapshot(otel_span.status.description or "")),
        "attributes": _plain(otel_span.attributes),
        "service": resource.get("service.name"),
        "resource": resource,
        "events": [
            (snapshot(event.name), event.timestamp / 1e9, _plain(event.attributes)) for event in otel_span.events
        ],
        "links": [(f"{link.context.trace_id:032x}", f"{link.context.span_id:016x}") for link in otel_span.links],
        "scope": snapshot(getattr(otel_span.instrumentation_scope, "name", "")),
    }


def _plain(attributes: Mapping[str, Any] | None) -> dict[str, Any]:
    copied: dict[str, Any] = snapshot(dict(attributes or {}), _LIMITS)
    return copied
