"""Requests that are sent with HTTPX. Each hop of a redirect is one event."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Iterator
from typing import Any

from crumbs_recorder._app.calls import Call, begin_call
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch

# These call an application in this process, which records the request as one that it served.
_TEST_TRANSPORTS = ("ASGITransport", "WSGITransport", "_TestClientTransport")


def install(httpx: Any) -> None:
    if hasattr(httpx.Client._send_single_request, "_crumbs"):  # httpx2 can stand in under the name httpx
        return
    sync_stream = type("Stream", (_SyncStream, httpx.SyncByteStream), {})
    async_stream = type("AsyncStream", (_AsyncStream, httpx.AsyncByteStream), {})

    @patch(httpx.Client, "_send_single_request")
    def send(original: Any, client: Any, request: Any) -> Any:
        call = _begin(client, request)
        if call is None:
            return original(client, request)
        with call.sending(request.headers):
            response = original(client, request)
        _follow(call, response, sync_stream)
        return response

    httpx.Client._send_single_request._crumbs = True
    original = httpx.AsyncClient._send_single_request

    @functools.wraps(original)
    async def send_async(client: Any, request: Any) -> Any:
        call = _begin(client, request)
        if call is None:
            return await original(client, request)
        with call.sending(request.headers):
            response = await original(client, request)
        _follow(call, response, async_stream)
        return response

    httpx.AsyncClient._send_single_request = send_async


@guarded
def _begin(client: Any, request: Any) -> Call | None:
    if type(client._transport_for_url(request.url)).__name__ in _TEST_TRANSPORTS:
        return None
    return begin_call(request.method, request.url, request.headers.raw, getattr(request, "_content", None))


@guarded
def _follow(call: Call, response: Any, stream: type) -> None:
    call.respond(response.status_code, response.headers.raw)
    if hasattr(response, "_content"):  # as from a mock or a cache
        call.read(response._content)
        call.finish()
    else:
        response.stream = stream(call, response.stream)


class _Stream:
    def __init__(self, call: Call, stream: Any) -> None:
        self._call = call
        self._inner = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)


class _SyncStream(_Stream):
    def __iter__(self) -> Iterator[bytes]:
        return self._call.passing(self._inner)

    def close(self) -> None:
        self._call.finish()
        self._inner.close()


class _AsyncStream(_Stream):
    def __aiter__(self) -> AsyncIterator[bytes]:
        self._chunks = self._inner.__aiter__()
        return self

    async def __anext__(self) -> bytes:
        try:
            chunk: bytes = await self._chunks.__anext__()
        except BaseException as error:
            self._call.finish(None if isinstance(error, StopAsyncIteration) else error)
            raise
        self._call.read(chunk)
        return chunk

    async def aclose(self) -> None:
        self._call.finish()
        if hasattr(chunks := self.__dict__.pop("_chunks", None), "aclose") and not chunks.ag_running:
            await chunks.aclose()
        await self._inner.aclose()
