"""Exceptions that end the program."""

from __future__ import annotations

from types import TracebackType
from typing import Any

from crumbs_recorder._app.exceptions import record_exception
from crumbs_recorder._app.hooks import patch


def install(sys: Any) -> None:
    @patch(sys, "excepthook")
    def excepthook(original: Any, kind: type, error: BaseException, traceback: TracebackType | None) -> None:
        if isinstance(error, Exception):
            record_exception(error, handled=False)
        original(kind, error, traceback)
