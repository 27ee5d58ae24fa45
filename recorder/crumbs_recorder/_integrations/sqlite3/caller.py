"""Calls into the driver whose warnings must name the application's line, as they do without the recorder."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from crumbs_recorder._core.frames import is_recorder
from crumbs_recorder._shared import real

_DRIVER_WARNS = sys.version_info[:2] >= (3, 12)
"""Whether the driver has deprecated some ways to pass arguments and parameters."""

_CALL: CodeType = (lambda function, args, kwargs: function(*args, **kwargs)).__code__


def binding_may_warn(statement: str, parameters: Any) -> bool:
    """Return whether a statement may have named placeholders although its parameters are a sequence."""
    if not _DRIVER_WARNS or type(parameters) is dict:
        return False
    return ":" in statement or "@" in statement or "$" in statement or "?1" in statement


def call_driver(may_warn: bool, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function. If it may warn, do so from a frame that has the file, line and module of the recorder's caller.

    Those decide whether a warning from C is shown, raised or ignored. The frame is taken out of any traceback.
    """
    if not (may_warn and _DRIVER_WARNS):
        return function(*args, **kwargs)
    frame = real.getframe(1)
    while frame.f_back and is_recorder(frame):
        frame = frame.f_back
    call = FunctionType(_code_at(frame.f_code.co_filename, frame.f_lineno or 1), frame.f_globals)
    try:
        return call(function, args, kwargs)
    except BaseException as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            error.__traceback__.tb_next = error.__traceback__.tb_next.tb_next
        raise


@functools.lru_cache(maxsize=512)
def _code_at(filename: str, line: int) -> CodeType:
    return _CALL.replace(co_filename=filename, co_firstlineno=line)
