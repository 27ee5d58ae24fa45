"""A stand-in for `wsgi.input`, which copies what the application reads."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from crumbs_recorder._http.server import Request
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.proxy import Proxy

_READS = frozenset(("read", "read1", "readall", "readline", "readlines", "readinto", "readinto1", "__next__"))


class Input(Proxy):
    __slots__ = ("_self_position", "_self_request")

    def __init__(self, stream: Any, request: Request) -> None:
        self._self_request = request
        self._self_position = 0

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__wrapped__, name)
        if name in _READS:
            return functools.partial(self._self_read, member, name.startswith("readinto"))
        if name == "seek":
            return functools.partial(self._self_seek, member)
        if name == "__iter__":
            return self._self_iterate
        return member

    def _self_iterate(self) -> Any:
        lines: Iterator[bytes] = iter(self.__wrapped__)
        return self if lines is self.__wrapped__ else map(functools.partial(self._self_read, _same, False), lines)

    def _self_read(self, read: Callable[..., Any], into: bool, /, *args: Any, **kwargs: Any) -> Any:
        result = read(*args, **kwargs)
        with guarded:
            if into:
                with memoryview((*args, *kwargs.values())[0]) as buffer:
                    self._self_note(buffer.cast("B")[: result or 0].tobytes())
            else:
                self._self_note(b"".join(result) if isinstance(result, list) else result)
        return result

    def _self_seek(self, seek: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        result = seek(*args, **kwargs)
        with guarded:
            self._self_position = result if type(result) is int else self.__wrapped__.tell()
        return result

    def _self_note(self, chunk: Any) -> None:
        """Copy only what continues our copy: after a `seek`, the application reads a part again, or skips one."""
        if isinstance(chunk, (bytes, bytearray)):
            known = self._self_request.request_body.size - self._self_position
            self._self_position += len(chunk)
            if known >= 0:
                self._self_request.read(chunk[known:])


def _same(line: bytes) -> bytes:
    return line
