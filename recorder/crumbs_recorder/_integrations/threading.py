"""A thread belongs to the bundle in which it was started, and so does an exception that ends it."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._app.exceptions import record_exception
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch
from crumbs_recorder._app.steps import current, inherited


def install(threading: Any) -> None:
    @patch(threading.Thread, "start")
    def start(original: Any, thread: Any, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            step = current()
            if step:
                inherited[thread] = step
        return original(thread, *args, **kwargs)

    @patch(threading, "excepthook")
    def excepthook(original: Any, failure: Any) -> None:
        if isinstance(failure.exc_value, Exception):
            record_exception(failure.exc_value, handled=False)
        original(failure)
