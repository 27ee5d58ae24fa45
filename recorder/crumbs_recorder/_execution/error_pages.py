"""Keeps the probes' variable out of the reports that list a frame's locals."""

from __future__ import annotations

import functools
import traceback
from typing import Any

from crumbs_recorder._execution.functions import CALL
from crumbs_recorder._patching.hooks import patch, when_imported


def install() -> None:
    original, hidden = traceback.FrameSummary.__init__, CALL

    @functools.wraps(original)
    def summarise(self: Any, *args: Any, **kwargs: Any) -> None:  # needs no global, as it may run during the exit
        original(self, *args, **kwargs)
        if self.locals:
            self.locals.pop(hidden, None)

    traceback.FrameSummary.__init__ = summarise  # type: ignore[method-assign]
    when_imported("django.views.debug", _patch_django)


def _patch_django(debug: Any) -> None:
    @patch(debug.SafeExceptionReporterFilter, "get_traceback_frame_variables")
    def get_variables(original: Any, *args: Any, **kwargs: Any) -> Any:
        return {name: value for name, value in original(*args, **kwargs) if name != CALL}.items()
