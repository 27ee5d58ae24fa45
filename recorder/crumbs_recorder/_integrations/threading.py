"""A thread belongs to the bundle in which it was started, and so does an exception that ends it."""

from __future__ import annotations

from contextvars import Context
from typing import Any

from crumbs_recorder._core.spans import Span, current, inherited
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, patch_hook

_starting: dict[int, Span] = {}
"""By the identity of a thread that is being started, the span that starts it."""


def install(threading: Any) -> None:
    @patch(threading.Thread, "start")
    def start(original: Any, thread: Any, /, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            if span := current():
                _starting[id(thread)] = span
        try:
            return original(thread, *args, **kwargs)
        finally:
            _starting.pop(id(thread), None)

    @patch(threading.Thread, "_set_ident")
    def begin(original: Any, thread: Any) -> None:
        """This runs in the new thread, while `start` still waits for it."""
        original(thread)
        if span := _starting.get(id(thread)):
            inherited.set(span)
            context = getattr(thread, "_context", None)  # from Python 3.14, `run` is called in this
            if type(context) is Context:
                with guarded:
                    context.run(inherited.set, span)

    @patch_hook(threading, "excepthook")
    def excepthook(original: Any, failure: Any) -> None:
        if isinstance(failure.exc_value, Exception):
            record_exception(failure.exc_value, handled=False)
        original(failure)
