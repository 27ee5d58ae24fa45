"""Runs each call of a function inside a block, and keeps the kind of function that it is."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any

from crumbs_recorder._core.spans import active, current
from crumbs_recorder._patching.generators import GeneratorHooks, delegate_async


def decorate(function: Callable[..., Any], block: Callable[[], AbstractContextManager[Any]]) -> Callable[..., Any]:
    """Return a function that runs each call of `function` inside a new `block()`."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(function.__func__, block))

    def call(*args: Any, **kwargs: Any) -> Any:
        with block():
            return function(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        hooks = _GeneratorBlock(block)
        with hooks:
            generator = function(*args, **kwargs)
            advance, value = generator.send, None
            while True:
                try:
                    item = advance(value)
                except StopIteration as stop:
                    return stop.value
                hooks.suspend()
                try:
                    advance, value = generator.send, (yield item)
                except BaseException as thrown:
                    advance, value = generator.throw, thrown
                hooks.resume()

    wrapper: Callable[..., Any] = call
    if inspect.iscoroutinefunction(function):
        wrapper = call_async
    elif inspect.isgeneratorfunction(function):
        wrapper = generate
    elif inspect.isasyncgenfunction(function):
        wrapper = delegate_async(function, lambda: _GeneratorBlock(block))
    return functools.wraps(function)(wrapper)


class _GeneratorBlock(GeneratorHooks):
    """A block that lasts until its generator is exhausted, but whose span is current only while the generator runs."""

    def __init__(self, block: Callable[[], AbstractContextManager[Any]]) -> None:
        self._block = block()

    def __enter__(self) -> None:
        self._outer = current()
        self._block.__enter__()
        self._inner = current()

    def __exit__(self, *exception: Any) -> None:
        self._block.__exit__(*exception)

    def suspend(self) -> None:
        active.set(self._outer)

    def resume(self) -> None:
        self._outer = current()
        active.set(self._inner)
