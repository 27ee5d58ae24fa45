"""Requests that are sent with aiohttp. Each hop of a redirect is one event, which begins with its connection."""

from __future__ import annotations

import weakref
from typing import Any

from crumbs_recorder._http.client import OutgoingRequest, begin_call
from crumbs_recorder._integrations.aiohttp.streams import listeners
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch

_SWITCHING_PROTOCOLS = 101

_calls: weakref.WeakKeyDictionary[Any, OutgoingRequest] = weakref.WeakKeyDictionary()
"""By the request, and then by its response."""


def patch_client(aiohttp: Any) -> None:
    patch(aiohttp.BaseConnector, "connect")(_connect)
    patch(aiohttp.ClientRequest, "send")(_send)
    patch(aiohttp.ClientResponse, "start")(_start)
    patch(aiohttp.ClientResponse, "read")(_read)
    patch(aiohttp.ClientResponse, "release")(_end)
    patch(aiohttp.ClientResponse, "close")(_end)


@guarded
def _begin(request: Any) -> OutgoingRequest | None:
    if type(request.method) is not str:  # a test's mock
        return None
    body = getattr(request.body, "_value", request.body)
    return begin_call(request.method, request.url, request.headers.items(), body)


@guarded
def _take(holder: Any) -> OutgoingRequest | None:
    return _calls.pop(holder, None) if _calls else None


async def _connect(original: Any, connector: Any, /, req: Any, *args: Any, **kwargs: Any) -> Any:
    call = _begin(req)
    try:
        connection = await original(connector, req, *args, **kwargs)
    except BaseException as error:
        if call:
            call.finish(error)
        raise
    if call:
        guarded(_calls.__setitem__)(req, call)
    return connection


async def _send(original: Any, request: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = _take(request)
    if call is None:
        return await original(request, *args, **kwargs)
    with call.sending(request.headers):
        response = await original(request, *args, **kwargs)
    guarded(_calls.__setitem__)(response, call)
    return response


async def _start(original: Any, response: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = _take(response)
    try:
        result = await original(response, *args, **kwargs)
    except BaseException as error:
        if call:
            call.finish(error)
        raise
    if call:
        _follow(call, response)
    return result


@guarded
def _follow(call: OutgoingRequest, response: Any) -> None:
    call.respond(response.status, response.headers.items())
    stream = response.content
    if stream.at_eof() or response.status == _SWITCHING_PROTOCOLS:
        call.finish()
        return

    def listen(chunk: bytes, is_last: bool) -> None:
        call.read(chunk)
        if is_last:
            call.finish()

    _calls[response], listeners[stream] = call, listen
    weakref.finalize(response, listeners.pop, stream, None).atexit = False


async def _read(original: Any, response: Any) -> Any:
    call = _take(response)  # taken out meanwhile: a read that fails closes the response, which would hide its error
    try:
        body = await original(response)
    except BaseException as error:
        if call:
            call.finish(error)
        raise
    if call:
        call.finish()
    return body


def _end(original: Any, response: Any) -> Any:
    with guarded:
        if call := _take(response):
            call.finish(response.content.exception())
    return original(response)
