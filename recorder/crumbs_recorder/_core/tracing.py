"""Steps that can take their ids from the program's own tracing, so that both accounts of a request meet in one bundle.

The program's ids are never changed. Its span often begins a little after our step does, so the step is kept from the
helper until then. `_integrations/opentelemetry.py` reads the spans, and `_otlp/recorded.py` is the helper's part.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._core import real
from crumbs_recorder._core.steps import Step

HEADER = "crumbs-traceparent"
"""Replaces `traceparent` in a program with tracing, where that header decides the next service's ids and sampling."""
_WAIT_SECONDS = 2.0

sending: ContextVar[TracedStep | None] = ContextVar("crumbs_sending", default=None)
"""The outgoing request that is being sent."""
on_begin: list[Callable[[TracedStep], None]] = []
"""Told of each request that begins, in or out. It is empty unless the program has tracing of its own."""


def begin_step(kind: str, name: str, data: dict[str, Any], cid: str | None = None, **fields: Any) -> Step:
    """The step of a request, in or out."""
    return TracedStep(kind, name, data, cid, **fields) if on_begin else Step(kind, name, data, cid, **fields)


def announce(step: Step) -> None:
    """Let a step that is ready take the ids of a span that has begun before it."""
    if isinstance(step, TracedStep):
        for listener in on_begin:
            listener(step)


class TracedStep(Step):
    """Its ids may change until its first line is taken from the queue, or until it has told them to another service."""

    def __init__(self, *args: Any, **fields: Any) -> None:
        self._lock = real.Lock()
        self._fixed = False
        self.trace_id: str | None = None
        """The trace of the program's own span for this request, once there is one."""
        self.on_span: Callable[[], None] | None = None
        self.spans: Any = None
        """The integration's notes on the spans inside this request."""
        super().__init__(*args, **fields)

    def fix_ids(self) -> None:
        """Keep the present ids."""
        self._fixed = True

    def take_ids(self, trace_id: str, span_id: str | None, parent: str | None) -> None:
        """Take a span's ids, if it is not too late. A request that was caused elsewhere stays in that bundle."""
        self.trace_id = trace_id
        if self._lock.acquire(False):
            try:
                if not (self._fixed or self.finished):
                    self._change_ids(trace_id, span_id or self.id, parent)
                self._fixed = True
            finally:
                self._lock.release()
        if self.on_span:
            self.on_span()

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
            line = super().take(begun_before - _WAIT_SECONDS if waits else begun_before)
            self._fixed = self._fixed or line is not None
            return line
        finally:
            self._lock.release()
