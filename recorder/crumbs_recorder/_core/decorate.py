"""Runs each call of a function inside a block, and keeps the kind of function that it is."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any

from crumbs_recorder._core.spans import Span, active, current


def decorate(function: Callable[..., Any], block: Callable[[], AbstractContextManager[Any]]) -> Callable[..., Any]:
    """A generator's block lasts until it is exhausted, but is current only while the generator runs."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(function.__func__, block))

    def call(*args: Any, **kwargs: Any) -> Any:
        with block():
            return function(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        outer = current()
        with block():
            inner, generator = current(), function(*args, **kwargs)
            resume, value = generator.send, None
            while True:
                try:
                    item = resume(value)
                except StopIteration as stop:
                    return stop.value
                active.set(outer)
                try:
                    resume, value = generator.send, (yield item)
                except BaseException as thrown:
                    resume, value = generator.throw, thrown
                outer = _switch(inner)

    async def generate_async(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        outer = current()
        with block():
            inner, generator = current(), function(*args, **kwargs)
            resume, value = generator.asend, None
            while True:
                try:
                    item = await resume(value)
                except StopAsyncIteration:
                    return
                active.set(outer)
                try:
                    resume, value = generator.asend, (yield item)
                except BaseException as thrown:
                    resume, value = generator.athrow, thrown
                outer = _switch(inner)

    wrapper: Callable[..., Any] = call
    if inspect.iscoroutinefunction(function):
        wrapper = call_async
    elif inspect.isgeneratorfunction(function):
        wrapper = generate
    elif inspect.isasyncgenfunction(function):
        wrapper = generate_async
    return functools.wraps(function)(wrapper)


def _switch(span: Span | None) -> Span | None:
    before = current()
    active.set(span)
    return before
