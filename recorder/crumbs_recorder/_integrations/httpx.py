"""Requests that are sent with HTTPX. Each hop of a redirect is one event."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any, cast

from crumbs_recorder._http.client import OutgoingRequest, begin_call
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._patching.proxy import Proxy

# These call an application in this process, which records the request as one that it served.
_TEST_TRANSPORTS = ("ASGITransport", "WSGITransport", "_TestClientTransport")


def install(httpx: Any) -> None:
    if hasattr(httpx.Client._send_single_request, "_crumbs"):  # httpx2 can stand in under the name httpx
        return

    @patch(httpx.Client, "_send_single_request")
    def send(original: Any, client: Any, request: Any) -> Any:
        call = _begin(client, request)
        if call is None:
            return original(client, request)
        with call.sending(request.headers):
            response = original(client, request)
        _follow(call, response, _SyncStream)
        return response

    httpx.Client._send_single_request._crumbs = True

    @patch(httpx.AsyncClient, "_send_single_request")
    async def send_async(original: Any, client: Any, request: Any) -> Any:
        call = _begin(client, request)
        if call is None:
            return await original(client, request)
        with call.sending(request.headers):
            response = await original(client, request)
        _follow(call, response, _AsyncStream)
        return response


@guarded
def _begin(client: Any, request: Any) -> OutgoingRequest | None:
    if type(client._transport_for_url(request.url)).__name__ in _TEST_TRANSPORTS:
        return None
    return begin_call(request.method, request.url, request.headers.raw, getattr(request, "_content", None))


@guarded
def _follow(call: OutgoingRequest, response: Any, stream: type) -> None:
    call.respond(response.status_code, response.headers.raw)
    if hasattr(response, "_content"):  # as from a mock or a cache
        call.read(response._content)
        call.finish()
    else:
        response.stream = stream(response.stream, call)


class _SyncStream(Proxy):
    __slots__ = ("_self_call",)

    def __init__(self, stream: Any, call: OutgoingRequest) -> None:
        self._self_call = call

    def __iter__(self) -> Iterator[bytes]:
        return self._self_call.passing(self.__wrapped__)

    def close(self) -> None:
        self._self_call.finish()
        self.__wrapped__.close()


class _AsyncStream(Proxy):
    __slots__ = ("_self_call",)

    def __init__(self, stream: Any, call: OutgoingRequest) -> None:
        self._self_call = call

    def __aiter__(self) -> AsyncIterator[bytes]:
        return cast("AsyncIterator[bytes]", _AsyncChunks(self.__wrapped__.__aiter__(), self._self_call))

    async def aclose(self) -> None:
        self._self_call.finish()
        await self.__wrapped__.aclose()


class _AsyncChunks(_AsyncStream):
    """No generator of our own stands in between, so the library's is closed just as it is without us."""

    __slots__ = ()

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        try:
            chunk: bytes = await self.__wrapped__.__anext__()
        except BaseException as error:
            self._self_call.finish(None if isinstance(error, StopAsyncIteration) else error)
            raise
        self._self_call.read(chunk)
        return chunk
