"""Records events and spans. A span is work with a start and an end, and is the parent of what happens inside it.

Callers pass `data` that is already plain (see `snapshot`), and call from inside the guard.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar, Token
from typing import Any

from crumbs_recorder._core import workers
from crumbs_recorder._shared import pauses, real
from crumbs_recorder._shared.ids import new_event_id, process_bundle
from crumbs_recorder._shared.muting import muted
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport import process
from crumbs_recorder._transport.protocol import encode_event

active: ContextVar[Span | None] = ContextVar("crumbs_span")
inherited: ContextVar[Span | None] = ContextVar("crumbs_inherited", default=None)
"""The span in which this thread was started. It counts for as long as the thread has set no `active` one."""

fallbacks: list[Callable[[], Span | None]] = []
"""Other ways to find an inherited span, such as that of a greenlet."""

event_hooks: list[Callable[[dict[str, Any], Span | None], None]] = []
"""Each is called with every new event and the span that encloses it."""

_UNSET: Any = object()
_newest_bundle = ""


def current() -> Span | None:
    """The span in which the calling code runs."""
    span = active.get(_UNSET)
    is_inherited = span is _UNSET
    if is_inherited:
        span = inherited.get()
        for fallback in fallbacks:
            span = span or fallback()
    if span is not None and (span._root or span).finished and _is_stale(span, is_inherited):
        return None
    return span


def run_within(span: Span | None, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function with a span as the current one, as a pool's worker does for each job."""
    token = active.set(span)
    try:
        return original(*args, **kwargs)
    finally:
        active.reset(token)


def bind(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that runs in the span that is current now, whichever thread calls it."""
    return functools.partial(run_within, current(), function)


def _is_stale(span: Span, is_inherited: bool) -> bool:
    """Whether a worker still has the span of the request that started it, though other requests have followed."""
    return (
        span.root.was_left
        and span.cid != _newest_bundle
        and workers.runs_in_loop(real.getframe(), run_within.__code__, whole_thread=is_inherited)
    )


def emit(kind: str, name: str, data: dict[str, Any], within: Span | None = None, **fields: Any) -> str:
    """Queue an event inside a span, by default the current one, and return its id. `fields` are added to it."""
    event_queue = process.event_queue()
    event = _event(kind, name, within or current())
    event.update(fields, data=data)
    if not process.OFF and not muted.get():
        encoded = event_queue.encode(event)
        event_queue.put(event["cid"], encoded, len(encoded))
    return str(event["id"])


def _event(kind: str, name: str, span: Span | None, cid: str | None = None) -> dict[str, Any]:
    event = {
        "cid": span.cid if span else cid or process_bundle(),
        "id": new_event_id(),
        "ts": real.now(),
        "kind": kind,
        "name": name,
        "parent": span and span.id,
        "session": span and span.event["session"],
        "service": settings.service,
    }
    for hook in event_hooks:
        hook(event, span)
    return event


class Span:
    """Work that has begun. Change `data` and `event` until `finish`; if it stays open for long, a `start` is stored.

    With `cid` it is the root of its work in that bundle; without, it lies inside the current span.
    """

    def __init__(
        self,
        kind: str,
        name: str,
        data: dict[str, Any],
        cid: str | None = None,
        outer: Span | None = None,
        **fields: Any,
    ) -> None:
        """`outer` is the current span, for a caller that has looked it up."""
        global _newest_bundle
        self._event_queue = event_queue = process.event_queue()
        outer = None if cid else outer or current()
        self.event = event = _event(kind, name, outer, cid)
        self.data = event["data"] = data
        if fields:
            event.update(fields)
        self.cid: str = event["cid"]
        self.id: str = event["id"]
        self._root: Span | None = outer and (outer._root or outer)
        self.counters: dict[Any, Any] = outer.counters if outer else {}
        """For the probes in the application's code: the functions whose calls this run only counts."""
        self.trace: Any = None
        """On a root span, the `Trace` of the application's code while it is being recorded."""
        self.finished = False
        self.was_left = False
        """Whether the code that entered this span has left it."""
        self.held: set[Any] = set()
        """Objects that hold back an event, and whose `release` is called when this span ends."""
        self._began = real.monotonic()
        self._reading = None
        if cid:
            _newest_bundle = cid
            self._reading = pauses.recent_reading(self._began)
        self._final: bytes | None = None
        self._is_recorded = not process.OFF and not muted.get()
        self._is_taken = False
        self._is_queued = self._is_recorded and event_queue.put(self.cid, self, 0)

    @property
    def root(self) -> Span:
        """The request, run or test that this span is part of."""
        return self._root or self

    def enter(self) -> Token[Span | None]:
        """Make this the current span, until `leave` is given the result."""
        return active.set(self)

    def leave(self, token: Token[Span | None]) -> None:
        """Undo `enter`."""
        self.was_left = True
        try:
            active.reset(token)
        except ValueError:  # a generator was entered in one context and is closed in another
            if active.get(None) is self:
                active.set(None if token.old_value is Token.MISSING else token.old_value)

    def stop_clock(self) -> None:
        """Fix the duration, for work that is over although its event is still to be filled in."""
        if "duration_ms" not in self.event:
            self.event["duration_ms"] = (real.monotonic() - self._began) * 1000
            if self._reading and self.event["duration_ms"] >= pauses.LONG_MS:
                self.data.update(pauses.delays_since(self._reading))

    def finish(self, status: str = "ok") -> None:
        """Queue the finished event. Only the first call counts, and only in the process that began the span."""
        if self.finished or not self._is_recorded or self._event_queue is not process.event_queue():
            return
        self.finished = True
        event, event_queue = self.event, self._event_queue
        if "duration_ms" not in event:
            self.stop_clock()
        event["status"] = status
        if self.held:
            for held in list(self.held):
                held.release()
        self._final = final = event_queue.encode(event)
        if self._is_queued and not self._is_taken:
            event_queue.note_finished(len(final))
        elif not event_queue.put(self.cid, self, len(final)):
            return
        if self._root is None and event["kind"] != "db.query":
            event_queue.send_soon(status == "error")

    def take(self, begun_before: float) -> bytes | None:
        """See `queue.PendingSpan`. `finish` sets `_final` and then reads `_is_taken`, so one of the two sends it."""
        if self._final is None:
            if self._began >= begun_before:
                return None
            self._is_taken = True
            if self._final is None:
                return encode_event({**self.event, "phase": "start"})
        final, self._final = self._final, b""
        return final
