"""A span from any tracing system, and the events that it stands for."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

from crumbs_core.model.draft import Draft
from crumbs_core.plugins import modules
from crumbs_ingest.otlp import conventions
from crumbs_ingest.otlp.attributes import take, take_caller, take_exception
from crumbs_ingest.otlp.resources import Resource, read_resource

SpanKind = Literal["internal", "server", "client", "producer", "consumer"]


class SpanEvent(NamedTuple):
    """Something that happened during a span."""

    name: str
    time: float | None
    attributes: dict[str, Any]


@dataclass(slots=True)
class OtlpSpan:
    """Ids are in lower case, times are seconds since the epoch, and attributes hold only JSON values."""

    trace_id: str
    span_id: str
    parent: str | None = None
    name: str = ""
    kind: SpanKind = "internal"
    start: float | None = None
    end: float | None = None
    status: Literal["unset", "ok", "error"] = "unset"
    status_message: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    service: str | None = None
    resource: dict[str, Any] = field(default_factory=dict)
    events: list[SpanEvent] = field(default_factory=list)
    links: list[tuple[str, str]] = field(default_factory=list)
    """The trace id and span id of each."""
    scope: str = ""
    """The library that made the span."""

    def child(self, label: str, kind: str, name: str, data: dict[str, Any], time: float | None = None) -> Draft:
        """A draft below this span's. Its id is derived from `label`, which no other child of the span may have."""
        return {
            "cid": self.trace_id,
            "id": blake2b(f"{self.span_id} {label}".encode("utf-8", "replace"), digest_size=8).hexdigest(),
            "ts": time or self.start,
            "kind": kind,
            "name": name,
            "data": data,
            "parent": self.span_id,
            "service": self.service,
        }


def span_drafts(span: OtlpSpan, resource: Resource | None = None) -> list[Draft]:
    """The span's own event, then those inside it. The span is used up: its attributes move into the drafts.

    A caller with many spans of one resource passes what `read_resource` makes of that.
    """
    origin, shared = resource or read_resource(span.resource)
    attributes = span.attributes
    data: dict[str, Any] = {}
    draft: Draft = {
        "cid": span.trace_id,
        "id": span.span_id,
        "ts": span.start,
        "kind": "span",
        "name": span.name or "span",
        "data": data,
        "parent": span.parent,
        "service": span.service,
        "status": "error" if span.status == "error" else "ok",
    }
    if span.start and span.end and span.end >= span.start:
        draft["duration_ms"] = (span.end - span.start) * 1000
    if span.links:
        draft["links"] = [{"cid": trace_id, "id": span_id} for trace_id, span_id in span.links]
    if session := attributes.pop("session.id", None) or span.resource.get("session.id"):
        draft["session"] = str(session)
    if span.status == "error":
        # For HTTP, `error.type` may only repeat the status code.
        error = span.status_message or str(attributes.pop("error.type", ""))
        if error and not error.isdecimal():
            data["error"] = error

    drafts = [draft]
    for convert, signs in _conventions():
        if signs and signs.isdisjoint(attributes):
            continue
        if converted := convert(span, draft):
            drafts = converted
            break
    else:
        if span.kind != "internal":
            data["span_kind"] = span.kind

    entry = span.parent is None or span.kind in ("server", "consumer")
    if entry:
        data.update(shared)
    if "exception.type" in attributes or "exception.message" in attributes:
        span.events.append(SpanEvent("exception", span.end, attributes))
    for number, event in enumerate(span.events):
        drafts.append(_event_draft(span, f"event {number}", event, failed=draft["status"] == "error", entry=entry))
    if attributes:
        take_caller(attributes, data)
    if attributes:
        data["attributes"] = attributes
    for each in drafts:
        each["from_span"] = span.span_id
    if origin:
        origin.stamp(drafts)
    return drafts


@functools.cache
def _conventions() -> list[tuple[Callable[[OtlpSpan, Draft], list[Draft] | None], frozenset[str] | None]]:
    ranked = sorted(modules(conventions), key=lambda module: getattr(module, "RANK", 0))
    return [(module.convert, getattr(module, "SIGNS", None)) for module in ranked]


def _event_draft(span: OtlpSpan, label: str, event: SpanEvent, failed: bool, entry: bool) -> Draft:
    attributes = event.attributes
    data = take_exception(attributes)
    if data:
        data.update({"propagated": True} if failed and not entry else {"handled": not failed})
        draft = span.child(label, "exception", data["type"], data, event.time)
        draft["status"] = "error"
    else:
        level = str(take(attributes, "level", "log.severity") or "info").lower()
        data = {"level": "warning" if level == "warn" else level, "message": event.name}
        draft = span.child(label, "log", "span event", data, event.time)
    if attributes and attributes is not span.attributes:
        data["attributes"] = attributes
    return draft
