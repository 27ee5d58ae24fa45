"""Notes which of the application's functions a request or task ran, as `data.code`.

That ties a failure to a commit whose code is in no stack frame. From Python 3.12, `sys.monitoring` does it for every
request. 3.11 needs a profile function, which slows all code, so only some requests are watched.
Before 3.11 a profile function can undo another thread's write to a closure, so none are.
"""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._core.spans import Span, active
from crumbs_recorder._execution import code_settings
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings

_MAX_FUNCTIONS = 300
_IS_FUNCTION = 0x2  # CO_NEWLOCALS, which the code of a module or a class body lacks

_open: dict[Span, dict[int, CodeType]] = {}
"""For each operation that is being watched, the code that it has run."""


class CodeWatch:
    """One watched operation."""

    def __init__(self, span: Span, on_end: Callable[[], None] | None = None) -> None:
        self._span = span
        self._on_end = on_end
        self._seen = _open[span] = {}

    def end(self) -> None:
        """Put what was seen in the span's data."""
        _open.pop(self._span, None)
        if self._on_end:
            self._on_end()
        files: dict[str, list[str]] = {}
        ran = list(self._seen.values())[:_MAX_FUNCTIONS]
        with guarded:
            code_settings.learn(self._span, ran)
            code_settings.note(self._span)
        for code in ran:
            if code.co_flags & _IS_FUNCTION and not code.co_name.startswith("<"):
                files.setdefault(locate(code.co_filename)[0], []).append(code.co_qualname)
        if files:
            self._span.data["code"] = files


def _note(code: CodeType) -> None:
    span = active.get(None)
    seen = _open.get(span.root) if span else None
    if seen is not None:
        seen[id(code)] = code


class _Monitor:
    """Watches every run. A library's function calls back only once; so does the application's after very many calls."""

    _MAX_CALLS = 20_000
    _BACKOFF_SECONDS = 2.0

    def __init__(self, monitoring: Any, tool: int) -> None:
        self._monitoring = monitoring
        self._tool = tool
        self._is_on = False
        self._calls = 0
        self._restarted = 0.0
        monitoring.use_tool_id(tool, "crumbs")
        monitoring.register_callback(tool, monitoring.events.PY_START, self._on_start)

    def begin(self, span: Span, name: str | None) -> CodeWatch | None:
        if not self._is_on:
            self._is_on = True
            self._monitoring.set_events(self._tool, self._monitoring.events.PY_START)
        if self._calls > self._MAX_CALLS:
            if real.monotonic() - self._restarted < self._BACKOFF_SECONDS:
                return None
            self._restarted = real.monotonic()
            self._monitoring.restart_events()
        self._calls = 0
        return CodeWatch(span)

    def _on_start(self, code: CodeType, offset: int) -> Any:
        try:
            if not locate(code.co_filename)[1]:
                return self._monitoring.DISABLE
            _note(code)
        except RecursionError:  # the application is about to meet it, and must do so on a line of its own
            self._monitoring.set_events(self._tool, 0)
            self._is_on = False
            return None
        except Exception:
            return None
        self._calls += 1
        return self._monitoring.DISABLE if self._calls > self._MAX_CALLS else None


class _Sampler:
    """Watches an operation's first few runs, then a run now and then, for a hundredth of the time at most."""

    _FIRST_RUNS = 3
    _MAX_EVENTS = 400_000
    _MAX_NAMES = 500
    _MAX_NAME = 200
    _PAUSE_FACTOR = 100
    _MIN_PAUSE_SECONDS = 1
    _MAX_PAUSE_SECONDS = 600
    _ID = re.compile(r"/(?!v\d+/)[^/\d]*\d[^/]*")

    def __init__(self) -> None:
        self._runs: dict[str, tuple[int, float]] = {}
        """For each operation, how often it was watched, and when it may be again."""
        self._events = 0
        self._profile = self._on_event
        when_imported("concurrent.futures.thread", self._follow_into_pool)
        when_imported("anyio.to_thread", self._follow_into_anyio)

    def begin(self, span: Span, name: str | None) -> CodeWatch | None:
        if name is None:
            return None
        name = self._ID.sub("/#", name[: self._MAX_NAME])
        if name not in self._runs and len(self._runs) >= self._MAX_NAMES:  # paths hold words, such as users' names
            parts = name.split("/")
            name = f"{parts[:2]}{len(parts)}"
            if name not in self._runs and len(self._runs) >= 2 * self._MAX_NAMES:
                name = ""
        runs, due = self._runs.get(name, (0, 0.0))
        began = real.monotonic()
        if began < due or sys.gettrace() or sys.getprofile() not in (None, self._profile):
            return None
        self._runs[name] = (runs + 1, began if runs + 1 < self._FIRST_RUNS else began + self._MIN_PAUSE_SECONDS)
        self._events = 0
        watch = CodeWatch(span, functools.partial(self._schedule_next, name, began))
        self._start_profiling()
        return watch

    def _schedule_next(self, name: str, began: float) -> None:
        runs, due = self._runs[name]
        if runs >= self._FIRST_RUNS:
            took = real.monotonic() - began
            self._runs[name] = (runs, max(due, began + min(self._PAUSE_FACTOR * took, self._MAX_PAUSE_SECONDS)))

    def _start_profiling(self) -> None:
        if _open and sys.getprofile() is None and sys.gettrace() is None:
            sys.setprofile(self._profile)

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        """Takes itself off its thread once nothing is watched."""
        self._events += 1
        try:
            if not _open or self._events > self._MAX_EVENTS:
                _open.clear()
                sys.setprofile(None)
            elif event == "call" and locate(frame.f_code.co_filename)[1]:
                _note(frame.f_code)
        except RecursionError:  # as in `_Monitor`
            sys.setprofile(None)
        except Exception:
            return

    def _follow_into_pool(self, module: Any) -> None:
        @patch(module._WorkItem, "run")
        def run(original: Any, *args: Any) -> Any:
            self._start_profiling()
            return original(*args)

    def _follow_into_anyio(self, module: Any) -> None:
        def profiled(function: Any, *args: Any) -> Any:
            self._start_profiling()
            return function(*args)

        @patch(module, "run_sync")
        def run_sync(original: Any, /, func: Any, *args: Any, **kwargs: Any) -> Any:
            return original(functools.partial(profiled, func) if _open else func, *args, **kwargs)


@functools.cache
def _watcher() -> _Monitor | _Sampler | None:
    monitoring = getattr(sys, "monitoring", None)
    if monitoring:
        free = [tool for tool in (4, 3) if monitoring.get_tool(tool) is None]  # the ids that no kind of tool has
        return _Monitor(monitoring, free[0]) if free else None
    return _Sampler() if sys.version_info >= (3, 11) else None


def begin(span: Span, name: str | None) -> CodeWatch | None:
    """Start watching an operation that is about to run in this thread, if that is cheap enough now.

    `name` is the same for all runs of the operation. It is None for one that never repeats, and so cannot be sampled.
    """
    watcher = _watcher() if settings.trace_code else None
    return watcher.begin(span, name) if watcher else None
