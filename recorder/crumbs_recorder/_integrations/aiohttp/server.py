"""Requests that aiohttp serves, their routes, and the exceptions that it or a middleware turns into replies."""

from __future__ import annotations

import sys
from typing import Any

from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._http.server import WEBSOCKET, Request, expect_requests
from crumbs_recorder._integrations.aiohttp.streams import listeners
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real
from crumbs_recorder._shared.http import header_dict

_serving: dict[int, Request] = {}
"""By the identity of the request's writer, which a middleware's clone of the request shares."""


def patch_server(web: Any) -> None:
    patch(web.RequestHandler, "_handle_request")(_handle)
    patch(web.RequestHandler, "handle_error")(_handle_error)
    patch(web.UrlDispatcher, "resolve")(_resolve)
    patch(web.StreamResponse, "__init__")(_make_response)
    patch(web.StreamResponse, "_write_headers")(_write_headers)
    for method in ("write", "write_eof"):
        patch(real.modules["aiohttp.http_writer"].StreamWriter, method)(_write)

    @patch(web.Server, "__init__")
    def make_server(original: Any, /, *args: Any, **kwargs: Any) -> None:
        guarded(expect_requests)()
        original(*args, **kwargs)


@guarded
def _begin(request: Any) -> Request:
    headers, url = header_dict(request.headers.items()), request.rel_url
    method = WEBSOCKET if headers.get("upgrade", "").lower() == "websocket" else request.method
    recorded = _serving[id(request.writer)] = Request(method, url.path, url.raw_query_string, headers)
    if not request.content.at_eof():
        listeners[request.content] = recorded.read
    return recorded


async def _handle(original: Any, protocol: Any, /, request: Any, *args: Any, **kwargs: Any) -> Any:
    recorded = _begin(request)
    if recorded is None:
        return await original(protocol, request, *args, **kwargs)
    token = recorded.span.enter()
    try:
        result = await original(protocol, request, *args, **kwargs)
    except BaseException as error:
        _finish(recorded, request, None, error)
        raise
    else:
        _finish(recorded, request, result, None)
        return result
    finally:
        recorded.span.leave(token)


@guarded
def _finish(recorded: Request, request: Any, result: Any, error: BaseException | None) -> None:
    _serving.pop(id(request.writer), None)
    listeners.pop(request.content, None)
    response, was_reset = result or (None, False)
    has_left = request.transport is None or request.transport.is_closing()
    if recorded.is_websocket:
        if code := getattr(response, "close_code", None):
            recorded.span.data["close_code"] = int(code)
    elif was_reset or (error is not None and has_left and not recorded.failed):
        recorded.note_disconnect()
    elif isinstance(error, Exception):
        if not recorded.failed:
            record_exception(error, handled=False)
        recorded.note_cut_off()
    if isinstance(response, Exception) and response.status >= 500:  # type: ignore[attr-defined]
        record_exception(response, handled=True)
    recorded.finish(None if "disconnected" in recorded.span.data else error)


def _handle_error(original: Any, protocol: Any, /, request: Any, *args: Any, **kwargs: Any) -> Any:
    with guarded:
        error, recorded = sys.exc_info()[1], _serving.get(id(request.writer))
        if recorded and error is not None:
            if isinstance(error, ConnectionError) and (request.transport is None or request.transport.is_closing()):
                recorded.note_disconnect()
            else:
                recorded.failed = True
                record_exception(error, handled=False)
    return original(protocol, request, *args, **kwargs)


async def _resolve(original: Any, router: Any, /, request: Any) -> Any:
    match = await original(router, request)
    with guarded:
        if (recorded := _serving.get(id(request.writer))) and match.route.resource is not None:
            recorded.set_route(match.route.resource.canonical or "/")
    return match


def _make_response(original: Any, /, *args: Any, **kwargs: Any) -> None:
    """A reply that is made while a middleware handles an exception is the answer to that exception.

    To see it on its way we would have to wrap the handler, whose identity and attributes middlewares look at.
    """
    original(*args, **kwargs)
    with guarded:
        _, error, traceback = sys.exc_info()
        if _serving and traceback and isinstance(error, Exception) and not _is_refusal(error):
            code = traceback.tb_frame.f_code
            if "handler" in (*code.co_varnames[: code.co_argcount], *code.co_freevars):
                record_exception(error, handled=True)


def _is_refusal(error: Exception) -> bool:
    """Whether an exception is itself a reply below 500, such as `HTTPNotFound`."""
    return getattr(type(error), "__http_exception__", False) and getattr(type(error), "status_code", 500) < 500


async def _write_headers(original: Any, response: Any) -> Any:
    with guarded:
        if recorded := _serving.get(id(response._payload_writer)):
            recorded.respond(response.status, response.headers.items())
    return await original(response)


def _write(original: Any, writer: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _serving and args:
        with guarded:
            if (recorded := _serving.get(id(writer))) and "status_code" in recorded.span.data:
                recorded.response_body.add(args[0])
    return original(writer, *args, **kwargs)
