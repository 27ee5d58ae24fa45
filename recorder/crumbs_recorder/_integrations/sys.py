"""Exceptions that end the program."""

from __future__ import annotations

from types import TracebackType
from typing import Any

from crumbs_recorder._execution import runs
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch_hook


def install(sys: Any) -> None:
    @patch_hook(sys, "excepthook")
    def excepthook(original: Any, kind: type, error: BaseException, traceback: TracebackType | None) -> None:
        if isinstance(error, Exception):
            # A program may also call the hook, to print an exception that it has caught.
            handled = error is not getattr(sys, "last_value", None)
            script = None if handled else runs.end_script()
            record_exception(error, handled=handled, within=script)
            if script:
                guarded(script.finish)("error")
        original(kind, error, traceback)
