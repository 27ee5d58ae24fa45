"""Spans that can take their ids from the program's own tracing, so that a request has one bundle, not two.

The program's ids are never changed. Its OpenTelemetry span often begins a little after our span does, so ours is kept
from the helper until then. `_integrations/opentelemetry` reads the program's spans, and `crumbs_ingest.otlp.recorded`
is the helper's part.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._core.spans import Span
from crumbs_recorder._shared import real

HEADER = "crumbs-traceparent"
"""Replaces `traceparent` in a program with tracing, where that header decides the next service's ids and sampling."""
_WAIT_SECONDS = 2.0

sending: ContextVar[TracedSpan | None] = ContextVar("crumbs_sending", default=None)
"""The outgoing request that is being sent."""
on_begin: list[Callable[[TracedSpan], None]] = []
"""Called for each request that begins, in or out. It is empty unless the program has tracing of its own."""


def begin_span(kind: str, name: str, data: dict[str, Any], cid: str | None = None, **fields: Any) -> Span:
    """The span of a request, in or out."""
    return TracedSpan(kind, name, data, cid, **fields) if on_begin else Span(kind, name, data, cid, **fields)


def announce(span: Span) -> None:
    """Let a span that is ready take the ids of an OpenTelemetry span that has begun before it."""
    if isinstance(span, TracedSpan):
        for listener in on_begin:
            listener(span)


class TracedSpan(Span):
    """A span whose ids may change until its first event leaves the queue, or it sends them to another service."""

    def __init__(self, *args: Any, **fields: Any) -> None:
        self._lock = real.Lock()
        self._fixed = False
        self.trace_id: str | None = None
        """The trace of the program's own span for this request, once there is one."""
        self.on_otel_span: Callable[[], None] | None = None
        self.otel_spans: Any = None
        """The integration's notes on the spans inside this request."""
        super().__init__(*args, **fields)

    def fix_ids(self) -> None:
        """Keep the present ids."""
        self._fixed = True

    def take_ids(self, trace_id: str, span_id: str | None, parent: str | None) -> None:
        """Take an OpenTelemetry span's ids, unless it is too late. A request with a parent stays in its bundle."""
        self.trace_id = trace_id
        if self._lock.acquire(False):
            try:
                if not (self._fixed or self.finished):
                    self._change_ids(trace_id, span_id or self.id, parent)
                self._fixed = True
            finally:
                self._lock.release()
        if self.on_otel_span:
            self.on_otel_span()

    def _change_ids(self, trace_id: str, span_id: str, parent: str | None) -> None:
        event = self.event
        if self.root is self:
            event["moved_from"] = [self.cid, self.id]
            if not event["parent"]:
                self.cid = event["cid"] = trace_id
        if parent and self.cid == trace_id:
            event["parent"] = parent
        self.id = event["id"] = span_id

    def take(self, begun_before: float) -> bytes | None:
        if not self._lock.acquire(False):
            return None
        try:
            waits = self.root is self and not self._fixed and "status_code" not in self.data
            encoded = super().take(begun_before - _WAIT_SECONDS if waits else begun_before)
            self._fixed = self._fixed or encoded is not None
            return encoded
        finally:
            self._lock.release()
