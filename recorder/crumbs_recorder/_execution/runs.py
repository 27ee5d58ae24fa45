"""Starts and ends the trace of a request, task or test, and decides how much of it is kept."""

from __future__ import annotations

import functools
import sys
from typing import Any

from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution import code_settings, loading
from crumbs_recorder._execution.probes import Counter, Trace, traces
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings

MEDIA_TYPE = "application/vnd.crumbs.calls+json"

_CALLS_PER_FUNCTION = 50
_CALLS_PER_FUNCTION_WHEN_BUSY = 2
_MAX_CALLS = 5000
_COST_OF_AN_ATTACHMENT = 100
"""Writing and syncing its file takes as long as redacting this many calls."""


class _TokenBucket:
    """Allows a burst of calls, and after that a steady rate."""

    def __init__(self, burst: int, per_second: int) -> None:
        self._burst, self._per_second = burst, per_second
        self._tokens = float(burst)
        self._filled = real.monotonic()

    def has_tokens(self) -> bool:
        now = real.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._filled) * self._per_second)
        self._filled = now
        return self._tokens > 0

    def spend(self, calls: int) -> None:
        self._tokens = max(self._tokens - calls, -self._per_second)


_recording = _TokenBucket(burst=50_000, per_second=10_000)
_keeping = _TokenBucket(burst=30_000, per_second=2_000)


def is_enabled() -> bool:
    return settings.trace_code and sys.version_info >= (3, 11)


@functools.cache
def install() -> None:
    if is_enabled():
        loading.install()


@guarded
def trace(span: Span) -> None:
    """Record what the application's code does in a root span, from now until the span is finished."""
    if is_enabled():
        loading.instrument_main()
        span.held.add(_TracedRun(span))


class _TracedRun:
    def __init__(self, span: Span) -> None:
        self._span = span
        per_function = _CALLS_PER_FUNCTION if _recording.has_tokens() else _CALLS_PER_FUNCTION_WHEN_BUSY
        traces[span] = Trace(span, per_function, _MAX_CALLS)

    @guarded
    def release(self) -> None:
        """Put the trace into the span's event. A failed run always keeps its calls, and a passing one usually."""
        span = self._span
        span.held.discard(self)
        trace = traces.pop(span)
        trace.is_closed = True
        trace.open.clear()
        counters = list(trace.counters.values())
        if not counters:
            return
        _recording.spend(len(trace.calls))
        code_settings.note(span, [counter.function.code for counter in counters if counter.function.code])
        names = span.data["code"] = {}
        for counter in counters:
            names.setdefault(counter.function.file, []).append(counter.function.name)
        span.event["blocks"] = " ".join(f"{one.function.id}:{sum(1 << block for block in one):x}" for one in counters)
        if span.event["status"] != "ok" or _keeping.has_tokens():
            _keeping.spend(len(trace.calls) + _COST_OF_AN_ATTACHMENT)
            span.event["attachment"] = {"media_type": MEDIA_TYPE, "content": _content(trace, counters)}
        trace.counters.clear()  # they refer back to the trace


def _content(trace: Trace, counters: list[Counter]) -> dict[str, Any]:
    return {
        "functions": [_describe(counter) for counter in counters],
        "calls": trace.calls,
        "branches": trace.branches,
        "exceptions": list(trace.exceptions.values()),
    }


def _describe(counter: Counter) -> dict[str, Any]:
    function = counter.function
    blocks = [
        {"kind": kind, "line": line, "lines": list(lines), **({"condition": text} if text and block in counter else {})}
        for block, (kind, lines, line, text, _) in enumerate(function.blocks)
    ]
    return {
        "id": function.id,
        "file": function.file,
        "function": function.name,
        "line": function.line,
        "end_line": function.end_line,
        "count": counter.count + counter.recorded,
        "blocks": blocks,
    }
