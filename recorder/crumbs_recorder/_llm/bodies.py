"""Shows the body of an HTTPX response to a listener while the application reads it.

The methods are patched on the class, so the response itself keeps its type and its attributes, and can be pickled.
"""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from crumbs_recorder._patching.hooks import patch


class Listener(Protocol):
    """Neither method may raise. `end` may be called more than once."""

    def feed(self, chunk: bytes) -> None: ...

    def end(self, error: BaseException | None = None, abandoned: bool = False) -> None: ...


class _Tap:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.reading = False
        """A response closes itself when it has been read, before its last bytes are handed on."""

    @contextmanager
    def read(self) -> Iterator[None]:
        self.reading = True
        try:
            yield
        except BaseException as error:
            self.listener.end(error, abandoned=isinstance(error, GeneratorExit))
            raise
        self.listener.end()

    def passing(self, chunks: Any) -> Iterator[bytes]:
        with self.read():
            for chunk in chunks:
                self.listener.feed(chunk)
                self.reading = False
                yield chunk
                self.reading = True

    async def passing_async(self, chunks: Any) -> AsyncIterator[bytes]:
        try:
            with self.read():
                async for chunk in chunks:
                    self.listener.feed(chunk)
                    self.reading = False
                    yield chunk
                    self.reading = True
        finally:
            await chunks.aclose()


_taps: WeakKeyDictionary[Any, _Tap] = WeakKeyDictionary()


def listen(response: Any, listener: Listener) -> None:
    """Pass on the body of a response that is still open. The listener is kept for as long as the response is."""
    _patch_class(next(base for base in type(response).__mro__ if "iter_raw" in vars(base)))
    _taps[response] = _Tap(listener)


def abandon_all() -> None:
    """End every listener whose response the application has left open."""
    for tap in list(_taps.values()):
        tap.listener.end(abandoned=True)


def _closing(response: Any) -> None:
    tap = _taps.get(response)
    if tap and not tap.reading:
        tap.listener.end(abandoned=True)


@functools.cache
def _patch_class(response_class: Any) -> None:
    @patch(response_class, "iter_bytes")
    def iter_bytes(original: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        chunks, tap = original(response, *args, **kwargs), _taps.get(response)
        return tap.passing(chunks) if tap else chunks

    @patch(response_class, "aiter_bytes")
    def aiter_bytes(original: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        chunks, tap = original(response, *args, **kwargs), _taps.get(response)
        return tap.passing_async(chunks) if tap else chunks

    @patch(response_class, "close")
    def close(original: Any, response: Any) -> Any:
        _closing(response)
        return original(response)

    original_aclose = response_class.aclose

    @functools.wraps(original_aclose)
    async def aclose(response: Any) -> Any:
        _closing(response)
        return await original_aclose(response)

    response_class.aclose = aclose
