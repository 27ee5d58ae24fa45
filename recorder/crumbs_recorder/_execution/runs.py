"""Starts and ends the trace of a request, task, test or script."""

from __future__ import annotations

import atexit
import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crumbs_recorder._core.spans import Span, current
from crumbs_recorder._execution import code_settings, error_pages, loading, scripts, stored_trace
from crumbs_recorder._execution.budget import Budget
from crumbs_recorder._execution.probes import Counter, Function
from crumbs_recorder._execution.trace import Trace
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import process_bundle
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport import process

_budget = Budget()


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
            real.posix.register_at_fork(after_in_child=_take_script)


@guarded
def trace(span: Span) -> None:
    """Record what the application's code does in a root span, from now until the span is finished."""
    if is_enabled():
        if _take_script():
            scripts.note_server()
        loading.instrument_main()
        allowance, is_favoured = _budget.begin(is_test=span.event["kind"] == "test")
        span.trace = Trace(span, span.counters, allowance)
        span.held.add(_TracedRun(span, is_favoured))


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
    span.held.add(_TracedRun(span, is_favoured=True))
    return span


@guarded
def _finish_script() -> None:
    if span := end_script():
        span.finish("unknown" if hasattr(sys, "last_value") else "ok")


class _TracedRun:
    def __init__(self, span: Span, is_favoured: bool) -> None:
        self._span = span
        self._is_favoured = is_favoured

    @guarded
    def release(self) -> None:
        """Put the trace into the span's event."""
        span = self._span
        span.held.discard(self)
        ended, span.trace = span.trace, None
        ended.pause()
        counters, is_test = list(ended.counters.values()), span.event["kind"] == "test"
        _budget.note_recorded(ended, counters, is_test)
        if counters:
            _describe_code(span, counters)
            has_passed = span.event["status"] == "ok"
            # A test that passed is known to be right. A request that did something new may be wrong even so.
            is_wanted = (_learn_blocks(counters, has_passed) and not is_test) or not has_passed
            if at_each_end := _budget.calls_to_keep(
                None if is_test else span.event["name"], self._is_favoured, is_wanted
            ):
                _attach(span, ended, at_each_end)
        ended.clear()


def _attach(span: Span, ended: Trace, calls_at_each_end: int) -> None:
    content = stored_trace.content(ended, span, calls_at_each_end)
    _budget.note_kept(len(content["functions"]), len(content["calls"]) + len(content["branches"]))
    span.event["attachment"] = {"media_type": stored_trace.MEDIA_TYPE, "content": content}


def _learn_blocks(counters: list[Counter], has_passed: bool) -> bool:
    """Return whether the run took a block that no passing run of the process took before it."""
    news = [counter for counter in counters if counter.bits & ~counter.function.known_blocks]
    for counter in news if has_passed else ():
        counter.function.known_blocks |= counter.bits
    return bool(news)


def _describe_code(span: Span, counters: list[Counter]) -> None:
    span.event["blocks"] = stored_trace.digest(counters)
    names = span.data["code"] = {}
    for counter in counters:
        names.setdefault(counter.function.file, []).append(counter.function.info.name)
    code_settings.note(span, [counter.function for counter in counters])
