"""The one guard around the recorder's own code, so that its failures never reach the application."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, TypeVar

from crumbs_recorder._shared import real

if TYPE_CHECKING:
    from typing import ParamSpec

    P = ParamSpec("P")
T = TypeVar("T")

_DEBUG = bool(os.environ.get("CRUMBS_DEBUG"))
_print_exception = sys.__excepthook__


def _is_from_signal_handler(error: Exception) -> bool:
    """Whether the application raised this, as a timeout's alarm does, while our code happened to be running."""
    if isinstance(error, RecursionError):
        return False
    handlers = (real.signal.getsignal(number) for number in real.signal.valid_signals())
    functions = (getattr(handler, "func", handler) for handler in handlers)  # a `partial` has its function there
    codes = [getattr(function, "__code__", None) for function in functions]
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code not in codes:
        traceback = traceback.tb_next
    return traceback is not None


class _Guard:
    """Swallows an `Exception`, as a `with` block or a decorator. With `$CRUMBS_DEBUG` set it is printed."""

    __enter__ = staticmethod(tuple)  # does nothing, faster than a method

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> bool:
        return error is not None and self.swallows(error)

    def swallows(self, error: BaseException) -> bool:
        """For the code that runs for every request or query, where `except` costs less than the other two forms."""
        if not isinstance(error, Exception) or _is_from_signal_handler(error):
            return False
        if _DEBUG and not isinstance(error, RecursionError):
            print("crumbs: internal error", file=sys.stderr)
            _print_exception(type(error), error, error.__traceback__)
        return True

    def __call__(self, function: Callable[P, T]) -> Callable[P, T | None]:
        # This runs several times for each query, so it avoids `with` and `functools.wraps`.
        def call(*args: P.args, **kwargs: P.kwargs) -> T | None:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                if not self.swallows(error):
                    raise
                return None

        return call


guarded = _Guard()
