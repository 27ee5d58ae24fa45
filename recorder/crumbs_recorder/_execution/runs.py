"""Starts and ends the trace of a request, task or test."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from crumbs_recorder._core.spans import Span, current
from crumbs_recorder._execution import code_settings, loading, stored_trace
from crumbs_recorder._execution.budget import Budget
from crumbs_recorder._execution.trace import Trace
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport import process

_budget = Budget()


def is_enabled() -> bool:
    return settings.trace_code and sys.version_info >= (3, 11) and not process.OFF


@functools.cache
def install() -> None:
    if is_enabled():
        loading.install()


@guarded
def trace(span: Span) -> None:
    """Record what the application's code does in a root span, from now until the span is finished."""
    if is_enabled():
        loading.instrument_main()
        span.trace = Trace(span, _budget.allowance())
        span.held.add(_TracedRun(span))


def call_untraced(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function that reports a failure. What it runs, such as a `__repr__`, would look like the cause."""
    span = current()
    paused: Trace | None = span.root.trace if span else None
    if paused is None or not paused.is_recording:
        return original(*args, **kwargs)
    paused.pause()
    try:
        return original(*args, **kwargs)
    finally:
        paused.is_recording = True


class _TracedRun:
    def __init__(self, span: Span) -> None:
        self._span = span

    @guarded
    def release(self) -> None:
        """Put the trace into the span's event."""
        span = self._span
        span.held.discard(self)
        ended, span.trace = span.trace, None
        ended.pause()
        if ended.counters:
            _budget.note_recorded(len(ended.calls) + len(ended.branches))
            _describe_code(span, ended)
            _attach(span, ended)
        ended.clear()


def _describe_code(span: Span, ended: Trace) -> None:
    counters = list(ended.counters.values())
    span.event["blocks"] = stored_trace.digest(counters)
    names = span.data["code"] = {}
    for counter in counters:
        names.setdefault(counter.function.file, []).append(counter.function.info.name)
    code_settings.note(span, [counter.function for counter in counters])


def _attach(span: Span, ended: Trace) -> None:
    """A test that passed is known to be right. A request that did something new may be wrong, whatever its status."""
    is_wanted = span.event["status"] != "ok" or (ended.has_news and span.event["kind"] != "test")
    if calls_at_each_end := _budget.calls_to_keep(is_wanted):
        content = stored_trace.content(ended, span, calls_at_each_end)
        _budget.note_kept(len(content["functions"]), len(content["calls"]) + len(content["branches"]))
        span.event["attachment"] = {"media_type": stored_trace.MEDIA_TYPE, "content": content}
