"""Records the HTTP requests of an ASGI application. Bodies are copied as they pass; nothing is read ahead."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable
from typing import Any

from crumbs_recorder._app.exceptions import record_exception
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.http import MARK, Request, header_dict

AsgiApp = Callable[[Any, Any, Any], Awaitable[None]]


def asgi(app: AsgiApp) -> AsgiApp:
    """Wrap an ASGI application, so that each HTTP request is recorded in a bundle of its own."""

    async def recorded(scope: Any, receive: Any, send: Any) -> None:
        await serve_asgi(app, scope, receive, send)

    return recorded


def patch_application(kind: type) -> None:
    """Record the requests to every instance of a class. Servers tell ASGI 3 by `__call__` being `async`."""
    original = kind.__call__

    @functools.wraps(original)
    async def call(self: Any, scope: Any, receive: Any, send: Any) -> None:
        if MARK in scope:
            await original(self, scope, receive, send)
        else:
            await serve_asgi(functools.partial(original, self), scope, receive, send)

    kind.__call__ = call  # type: ignore[method-assign]


async def serve_asgi(app: AsgiApp, scope: Any, receive: Any, send: Any) -> None:
    """Call the application for one connection, and record it if it is a request that no outer layer records."""
    request = _begin(scope) if scope.get("type") == "http" and MARK not in scope else None
    if request is None:
        await app(scope, receive, send)
        return

    async def receive_recorded() -> Any:
        message = await receive()
        with guarded:
            request.request_body.add(message.get("body"))
        return message

    async def send_recorded(message: Any) -> None:
        with guarded:
            if message["type"] == "http.response.start":
                headers = message.get("headers")
                request.respond(message["status"], headers if isinstance(headers, (list, tuple)) else ())
            elif message["type"] == "http.response.body":
                request.response_body.add(message.get("body"))
                if not message.get("more_body"):
                    request.step.stop_clock()  # background tasks belong to the request, but not to its duration
        await send(message)

    token = request.step.enter()
    try:
        await app(scope, receive_recorded, send_recorded)
    except BaseException as error:
        if isinstance(error, Exception):
            record_exception(error, handled=False)
        _finish(request, error)
        raise
    else:
        _finish(request, None)
    finally:
        request.step.leave(token)


@guarded
def _begin(scope: Any) -> Request:
    headers = scope.get("headers")
    query = scope.get("query_string", b"").decode("latin-1")
    request = Request(scope["method"], scope["path"], query, header_dict(headers if isinstance(headers, list) else ()))
    scope[MARK] = request
    return request


@guarded
def _finish(request: Request, error: BaseException | None) -> None:
    request.finish(error)
