"""Starts and ends the trace of a request, task, test or script."""

from __future__ import annotations

import atexit
import functools
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._execution import error_pages, exit_status, loading, paths, scripts, stored_trace
from crumbs_recorder._execution.budget import Budget
from crumbs_recorder._execution.probes import Counter, Function
from crumbs_recorder._execution.trace import Trace
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import process_bundle
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport import process

_MAX_UNDECIDED = 10

_budget = Budget()
_undecided: dict[Span, deque[tuple[Span, Trace]]] = {}
"""For a running test, its last requests and their traces, which are kept if the test fails."""


def is_enabled() -> bool:
    return settings.trace_code and sys.version_info >= (3, 11) and not process.OFF


@functools.cache
def install() -> None:
    if is_enabled():
        loading.install()
        error_pages.install()
        if scripts.may_trace():
            Function.outside_spans = _Script()
            atexit.register(_finish_script)
            guarded(exit_status.watch)()
            real.posix.register_at_fork(after_in_child=_take_script)


@guarded
def trace(span: Span) -> None:
    """Record what the application's code does in a root span, from now until the span is finished."""
    if is_enabled():
        if Function.outside_spans and _take_script():
            scripts.note_server()
        loading.instrument_main()
        outer = current()
        around = outer.root if outer and outer.cid == span.cid else span
        test = around if around.event["kind"] == "test" else None
        allowance, is_favoured = _budget.begin(test is not None)
        span.trace = Trace(span, span.counters, allowance)
        span.held.add(_TracedRun(span, test, is_favoured))


@contextmanager
def untraced(span: Span | None) -> Iterator[None]:
    """For code that reports a failure. What it runs, such as a `__repr__`, would look like the cause."""
    paused: Trace | None = span.root.trace if span else None
    if paused is None or not paused.is_recording:
        yield
        return
    paused.pause()
    try:
        yield
    finally:
        paused.is_recording = span is not None and span.root.trace is paused


def call_untraced(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with untraced(current()):
        return original(*args, **kwargs)


class _Script:
    """Stands in for a span in a process that serves no request, task or test. It gets a real one as it ends."""

    def __init__(self) -> None:
        self.root = self
        self.counters: dict[Function, Counter] = {}
        self.trace = Trace(None, self.counters, Budget().begin(is_test=False)[0])
        self.ts, self.began = real.now(), real.monotonic()


def _take_script() -> _Script | None:
    script: _Script | None = Function.outside_spans
    Function.outside_spans = None
    if script:
        script.trace.pause()
    return script


@guarded
def end_script() -> Span | None:
    """Stop tracing a script. If any of its functions ran, return a span with the trace, for the caller to finish."""
    script = _take_script()
    if script is None or not script.trace.counters:
        return None
    scripts.note_traced()
    span = Span("span", scripts.name(), {}, process_bundle(), ts=script.ts)
    span.event["duration_ms"] = (real.monotonic() - script.began) * 1000
    span.trace = script.trace
    span.held.add(_TracedRun(span, None, is_favoured=True))
    return span


@guarded
def _finish_script() -> None:
    """An exit status may be an answer that the caller expects, so the command's own says whether it is a failure."""
    if span := end_script():
        if exit_status.exit_code:
            span.data["exit_code"] = exit_status.exit_code
        span.finish("unknown" if exit_status.exit_code or hasattr(sys, "last_value") else "ok")


class _TracedRun:
    """`test` is the test that the run is, or that it lies in."""

    def __init__(self, span: Span, test: Span | None, is_favoured: bool) -> None:
        self._span = span
        self._test = test
        self._is_favoured = is_favoured

    @guarded
    def release(self) -> None:
        """Put the trace into the span's event."""
        span, test = self._span, self._test
        span.held.discard(self)
        ended, span.trace = span.trace, None
        ended.pause()
        for inner, its_trace in _undecided.pop(span, ()) if _undecided else ():
            if span.event["status"] != "ok":
                attachment = _attachment(inner, its_trace, _budget.calls_to_keep(None, False, True))
                emit("attachment", "calls", {}, inner, blocks=inner.event["blocks"], attachment=attachment)
            its_trace.clear()
        counters = list(ended.counters.values())
        _budget.note_recorded(ended, counters, test is not None)
        if counters:
            has_news = paths.describe(span, counters)
            if calls_at_each_end := self._calls_to_keep(has_news):
                span.event["attachment"] = _attachment(span, ended, calls_at_each_end)
            elif test and not test.finished:
                _undecided.setdefault(test, deque(maxlen=_MAX_UNDECIDED)).append((span, ended))
                return
            elif not test:
                span.data["thinned"] = "its function calls"
        ended.clear()

    def _calls_to_keep(self, has_news: bool) -> int:
        """A test that passed is known to be right. A request that did something new may be wrong even so."""
        event, test = self._span.event, self._test
        if test:
            return _budget.calls_to_keep(
                None, self._is_favoured, event["status"] != "ok" or test.event.get("status") == "error"
            )
        return _budget.calls_to_keep(event["name"], self._is_favoured, has_news or event["status"] != "ok")


def _attachment(span: Span, ended: Trace, calls_at_each_end: int) -> dict[str, Any]:
    content = stored_trace.content(ended, span, calls_at_each_end)
    _budget.note_kept(len(content["functions"]), len(content["calls"]) + len(content["branches"]))
    return {"media_type": stored_trace.MEDIA_TYPE, "content": content}
