"""Delegation to an async generator, for which Python has no `yield from`."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable
from typing import Any

__tracebackhide__ = True  # pytest leaves this module's frames out of its reports


class GeneratorHooks:
    """Is entered for the whole life of a generator, and told each time that it is suspended or resumed."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: Any) -> None:
        pass

    def suspend(self) -> None:
        """The generator is about to yield to its caller."""

    def resume(self) -> None:
        """The caller has resumed the generator."""


def delegate_async(
    start: Callable[..., AsyncGenerator[Any, Any]], new_hooks: Callable[[], GeneratorHooks] = GeneratorHooks
) -> Callable[..., AsyncGenerator[Any, Any]]:
    """Return an async generator function that passes items, sent values and exceptions to and from `start(...)`."""

    async def generate_async(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        hooks = new_hooks()
        with hooks:
            generator = start(*args, **kwargs)
            advance, value = generator.asend, None
            while True:
                try:
                    item = await advance(value)
                except StopAsyncIteration:
                    return
                hooks.suspend()
                try:
                    advance, value = generator.asend, (yield item)
                except BaseException as thrown:
                    advance, value = generator.athrow, thrown
                hooks.resume()

    return generate_async
