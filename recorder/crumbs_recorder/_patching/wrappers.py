"""Wrappers that stand in for a function, and behave like it in every way that a program can check."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from types import FunctionType
from typing import Any

from crumbs_recorder._loader import FILE_PREFIX
from crumbs_recorder._patching.generators import delegate_async
from crumbs_recorder._shared.muting import muted

__tracebackhide__ = True  # pytest leaves this module's frames out of its reports

# The flags of a code object. `inspect` has names for them, but is slow to import.
_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200


def wrap(original: Callable[..., Any], replacement: Callable[..., Any]) -> Any:
    """A stand-in for `original` that calls `replacement(original, ...)`.

    It is the same kind of function. So the replacement of a coroutine or generator function first runs when the
    result is awaited or iterated, and must itself return something that can be.
    """

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs) if muted.get() else replacement(original, *args, **kwargs)
        except BaseException as error:
            drop_our_frames(error)
            raise

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from call(*args, **kwargs))

    if not hasattr(type(original), "__get__") and not hasattr(original, "__func__"):
        return _Unbound(original, call)
    flags = getattr(getattr(original, "__code__", None), "co_flags", 0)
    kinds = {_GENERATOR: generate, _COROUTINE: call_async, _ASYNC_GENERATOR: delegate_async(call)}
    wrapper: Any = kinds.get(flags & (_GENERATOR | _COROUTINE | _ASYNC_GENERATOR), call)
    if type(original) is FunctionType:
        wrapper.__defaults__, wrapper.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
    return functools.update_wrapper(wrapper, original)


def drop_our_frames(error: BaseException) -> None:
    """Take the wrapper's frames off the traceback of an exception that passes through it."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_filename.startswith(FILE_PREFIX):
        traceback = traceback.tb_next
    BaseException.with_traceback(error, traceback)


class _Unbound:
    """Stands in for a built-in function, which does not become a method when it is stored in a class."""

    def __init__(self, original: Callable[..., Any], call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original)
        self._original = original
        self._call = call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._call(*args, **kwargs)
        except BaseException as error:
            drop_our_frames(error)
            raise

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._original)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce__(self) -> str:
        """Pickle and copy it by name, as a function is."""
        return str(self.__qualname__)
