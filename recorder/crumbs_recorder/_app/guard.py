"""The one guard around the recorder's own code, so that its failures never reach the application."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from typing import ParamSpec

    P = ParamSpec("P")
T = TypeVar("T")

_warned: set[str] = set()


def warn_once(message: str) -> None:
    """Say on stderr why nothing is being recorded. Silence would let a user find out only after the bug."""
    if message not in _warned and len(_warned) < 3:
        _warned.add(message)
        try:  # noqa: SIM105
            os.write(2, f"crumbs: {message}\n".encode("utf-8", "replace"))
        except OSError:
            pass


class _Guard:
    """Swallows an `Exception`, as a `with` block or a decorator. With `$CRUMBS_DEBUG` set it is printed."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        if os.environ.get("CRUMBS_DEBUG") and not isinstance(error, RecursionError):
            print("crumbs: internal error", file=sys.stderr)
            sys.__excepthook__(type(error), error, traceback)
        return True

    def __call__(self, function: Callable[P, T]) -> Callable[P, T | None]:
        # This runs several times for each query, so it does without `with` and `functools.wraps`.
        def call(*args: P.args, **kwargs: P.kwargs) -> T | None:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                self.__exit__(type(error), error, error.__traceback__)
                return None

        return call


guarded = _Guard()
