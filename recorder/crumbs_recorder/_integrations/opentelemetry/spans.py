"""Which of a program's spans are requests, queries and calls that the recorder has too, and copies of the others."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from crumbs_recorder._core import steps, tracing
from crumbs_recorder._core.guard import guarded
from crumbs_recorder._core.snapshot import Limits, snapshot
from crumbs_recorder._core.steps import Step, current, emit
from crumbs_recorder._core.tracing import TracedStep

_LIMITS = Limits(depth=20, items=2_000, text=256_000, total=4_000_000)
_MAX_SPAN_IDS = 1000
_MAX_HELD = 100
_MAX_RECENT = 20_000
_STEP_KINDS = {"SERVER": "http.server", "CLIENT": "http.client"}
_HTTP_ATTRIBUTES = ("http.", "url.", "net.", "network.", "server.", "client.", "user_agent.", "error.type")
_MODEL_OPERATIONS = ("chat", "text_completion")


class _Ids(NamedTuple):
    trace: str
    span: str
    parent: str | None


class _Start(NamedTuple):
    request: RequestSpans
    events_before: Counter[str]


_starts: WeakKeyDictionary[Any, _Start] = WeakKeyDictionary()
"""The spans that began inside a request."""
_unmatched: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
"""The server and client spans that no step stands for yet, each with the kind of step that could."""
_matched: WeakKeyDictionary[Any, None] = WeakKeyDictionary()
"""The spans that a step stands for."""
recent_ids: dict[int, None] = {}
"""The ids of the latest spans that began inside a request."""


class RequestSpans:
    """What the recorder has seen in one request, and so need not take from the spans."""

    def __init__(self, step: TracedStep) -> None:
        self.step = step
        self.events: Counter[str] = Counter()
        self.exceptions: set[str] = set()
        self.server_span: Any = None
        self._held: list[dict[str, Any]] = []
        step.held.add(self)

    def add(self, span: Any, span_id: str) -> None:
        """List a span in the request's event, so that the store takes no second copy of it from an exporter."""
        listed = self.step.data.setdefault("span_ids", [])
        if len(listed) < _MAX_SPAN_IDS:
            listed.append(span_id)
        recent_ids[int(span_id, 16)] = None
        if len(recent_ids) > _MAX_RECENT:
            for oldest in list(recent_ids)[: _MAX_RECENT // 2]:
                recent_ids.pop(oldest, None)
        _starts[span] = _Start(self, self.events.copy())

    def emit(self, copy: dict[str, Any]) -> None:
        """An exception ends the inner spans before it reaches the recorder, so those wait for the request's end."""
        raised = any(name == "exception" for name, _, _ in copy["events"])
        if raised and not self.step.finished and len(self._held) < _MAX_HELD:
            self._held.append(copy)
            return
        copy["events"] = [event for event in copy["events"] if not self._has_exception(event[2])]
        if copy["events"] or not copy["recorded"]:
            emit("otel.span", "", copy, self.step)

    def _has_exception(self, attributes: dict[str, Any]) -> bool:
        return str(attributes.get("exception.type", "")).rpartition(".")[2] in self.exceptions

    @guarded
    def release(self) -> None:
        """See `Step.held`. The request's event also gets the attributes that the application put on its span."""
        attributes = _plain(getattr(self.server_span, "attributes", None))
        self.server_span = None
        if own := {name: value for name, value in attributes.items() if not name.startswith(_HTTP_ATTRIBUTES)}:
            self.step.data["attributes"] = own
        while self._held:
            self.emit(self._held.pop(0))


@functools.cache
def follow(current_span: Callable[[], Any]) -> None:
    """Start once the program has a tracer provider."""
    tracing.on_begin.append(functools.partial(_note_step, current_span))
    steps.event_hooks.append(_note_event)


def current_request() -> RequestSpans | None:
    """The request that is being served here."""
    step = current()
    root = step and step.root
    return root.spans if isinstance(root, TracedStep) and not root.finished else None


@guarded
def _note_event(event: dict[str, Any], step: Step | None) -> None:
    root = step and step.root
    if isinstance(root, TracedStep) and root.spans:
        root.spans.events[event["kind"]] += 1
        if event["kind"] == "exception":
            root.spans.exceptions.add(event["name"])


@guarded
def _note_step(current_span: Callable[[], Any], step: TracedStep) -> None:
    """A request has begun, in or out. The program's instrumentation may lie outside ours, and have begun its span."""
    kind = step.event["kind"]
    if kind == "http.server":
        step.spans = RequestSpans(step)
    elif current_request() is None:
        return
    span = current_span()
    if _unmatched.get(span) == kind and (kind == "http.server" or _may_be_http(span)):
        if kind == "http.server":
            step.spans.add(span, _ids(span).span)
        _match(span, step)


@guarded
def note_start(span: Any, kind: Any) -> None:
    """The program has begun a span."""
    context, request = span.get_span_context(), current_request()
    if not context.is_valid or context.is_remote or (request and _ids(span).span == request.step.id):
        return  # a disabled tracer hands back the parent's ids
    step_kind = _STEP_KINDS.get(getattr(kind, "name", ""))
    if step_kind:
        _unmatched[span] = step_kind
    if request is None:
        return
    ids, call = _ids(span), tracing.sending.get()
    request.add(span, ids.span)
    if step_kind == "http.server" and request.server_span is None:
        _match(span, request.step)
    elif request.step.trace_id is None:  # the program traces its own work, but not its requests
        request.step.take_ids(ids.trace, None, None)
    if step_kind == "http.client" and call and call.trace_id is None:
        _match(span, call)


def _may_be_http(span: Any) -> bool:
    """A client span may also be around a call to a model or a remote procedure, which makes the request."""
    attributes = getattr(span, "attributes", None)
    return attributes is None or "http.method" in attributes or "http.request.method" in attributes


def _match(span: Any, step: TracedStep) -> None:
    del _unmatched[span]
    _matched[span] = None
    if step.spans:
        step.spans.server_span = span
    step.take_ids(*_ids(span))


@guarded
def note_end(span: Any, exported: bool) -> None:
    """Copy a span that has ended, if it is part of a request, or the program has an OTLP exporter and samples it."""
    start = _starts.pop(span, None)
    if start:
        kind = _event_kind(span.attributes)
        if kind is None or start.request.events[kind] == start.events_before[kind]:
            start.request.emit(_copy(span) | {"in_request": True, "recorded": span in _matched})
    elif exported and span.get_span_context().trace_flags.sampled:
        emit("otel.span", "", _copy(span) | {"in_request": False})


def _event_kind(attributes: Mapping[str, Any]) -> str | None:
    """The kind of event that the recorder makes for such a span, if it knows the library."""
    if "db.system" in attributes or "db.system.name" in attributes:
        return "db.query"
    is_model_call = attributes.get("gen_ai.operation.name") in _MODEL_OPERATIONS
    return "llm.call" if is_model_call or attributes.get("openinference.span.kind") == "LLM" else None


def _ids(span: Any) -> _Ids:
    context, parent = span.get_span_context(), getattr(span, "parent", None)
    return _Ids(f"{context.trace_id:032x}", f"{context.span_id:016x}", f"{parent.span_id:016x}" if parent else None)


def _copy(span: Any) -> dict[str, Any]:
    """The fields of `_otlp.spans.Span`."""
    ids, resource = _ids(span), _plain(span.resource.attributes)
    return {
        "trace_id": ids.trace,
        "span_id": ids.span,
        "parent": ids.parent,
        "name": str(snapshot(span.name)),
        "kind": span.kind.name.lower(),
        "start": span.start_time / 1e9,
        "end": span.end_time / 1e9,
        "status": span.status.status_code.name.lower(),
        "status_message": str(snapshot(span.status.description or "")),
        "attributes": _plain(span.attributes),
        "service": resource.get("service.name"),
        "resource": resource,
        "events": [(snapshot(event.name), event.timestamp / 1e9, _plain(event.attributes)) for event in span.events],
        "links": [(f"{link.context.trace_id:032x}", f"{link.context.span_id:016x}") for link in span.links],
        "scope": snapshot(getattr(span.instrumentation_scope, "name", "")),
    }


def _plain(attributes: Mapping[str, Any] | None) -> dict[str, Any]:
    copied: dict[str, Any] = snapshot(dict(attributes or {}), _LIMITS)
    return copied
