"""Records the requests and WebSockets of an ASGI application. Bodies are copied as they pass; nothing is read ahead."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable
from typing import Any, cast

from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._http.server import REQUEST_KEY, WEBSOCKET, Body, Request
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.proxy import Channel, Proxy, channel
from crumbs_recorder._shared.http import header_dict

AsgiApp = Callable[[Any, Any, Any], Awaitable[Any]]

_NORMAL_CLOSE, _NO_CODE = 1000, 1005
_ORDERLY_CLOSE_CODES = (_NORMAL_CLOSE, 1001, _NO_CODE, 1012)
"""A normal end, a page that is left, a close with no code, and the server's own shutdown."""
_INTERNAL_ERROR = 1011


def asgi(app: AsgiApp) -> AsgiApp:
    """Wrap an ASGI application, so that each HTTP request and each WebSocket is recorded in a bundle of its own."""
    return cast(AsgiApp, _App(app))


class _App(Proxy):
    __slots__ = ()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> Any:
        return await serve_asgi(self.__wrapped__, scope, receive, send)


def patch_application(kind: type) -> None:
    """Record the requests to every instance of a class.

    This does without `patch`: Uvicorn tells an application from a factory by the `TypeError` of a call with no scope.
    """
    original = kind.__call__

    @functools.wraps(original)
    async def call(self: Any, scope: Any, receive: Any, send: Any) -> Any:
        if REQUEST_KEY in scope:
            return await original(self, scope, receive, send)
        return await serve_asgi(functools.partial(original, self), scope, receive, send)

    kind.__call__ = call  # type: ignore[method-assign]


async def serve_asgi(app: AsgiApp, scope: Any, receive: Any, send: Any) -> Any:
    """Call the application for one connection, and record it unless an outer layer does."""
    exchange = _begin(scope, send) if scope.get("type") in ("http", "websocket") and REQUEST_KEY not in scope else None
    if exchange is None:
        return await app(scope, receive, send)
    span = exchange.request.span
    token = span.enter()
    try:
        result = await app(scope, channel(_Receive, receive, exchange), channel(_Send, send, exchange))
    except BaseException as error:
        if isinstance(error, Exception):
            record_exception(error, handled=False)
        exchange.finish(error)
        raise
    else:
        exchange.finish(None)
        return result
    finally:
        span.leave(token)


@guarded
def _begin(scope: Any, send: Any) -> _Exchange:
    headers = scope.get("headers")
    headers = header_dict(headers if isinstance(headers, (list, tuple)) else ())
    query = scope.get("query_string", b"").decode("latin-1")
    is_http = scope["type"] == "http"
    request = scope[REQUEST_KEY] = Request(scope["method"] if is_http else WEBSOCKET, scope["path"], query, headers)
    return (_Exchange if is_http else _WebSocket)(request, send)


class _Exchange:
    """The messages of one request."""

    def __init__(self, request: Request, send: Any) -> None:
        self.request = request
        self._complete = False
        self._server = getattr(send, "__self__", None)

    def received(self, message: Any) -> None:
        if message["type"] == "http.disconnect":  # servers also say this after the reply
            self.disconnected()
        else:
            self.request.read(message.get("body"), last=not message.get("more_body"))

    def sending(self, message: Any) -> None:
        if self._server is not None:
            self._check_disconnect()
        kind = message["type"]
        if kind.endswith(".response.start"):
            headers = message.get("headers")
            self.request.respond(message["status"], headers if isinstance(headers, (list, tuple)) else ())
        elif kind.endswith((".response.body", ".pathsend", ".zerocopysend")):
            self.request.response_body.add(message.get("body"))
            if not message.get("more_body"):
                self._complete = True
                if kind.endswith(".body") and self.request.lacks_promised_bytes():
                    self.request.note_cut_off()
                self.request.span.stop_clock()  # background tasks belong to the request, but not to its duration

    def disconnected(self) -> None:
        if not (self._complete or self.request.has_sent_all()):
            self.request.note_disconnect()

    def refused(self) -> None:
        """The server could not send a message."""
        self.request.note_disconnect()

    @guarded
    def finish(self, error: BaseException | None) -> None:
        if not self._complete:
            self._check_disconnect()
        if not self._complete and (error is None or isinstance(error, Exception)):
            self.request.note_cut_off()
        elif isinstance(error, Exception) and self.request.span.data.get("status_code", 500) < 500:
            self.request.span.data["failed_after_reply"] = True
        self.request.finish(error)

    def _check_disconnect(self) -> None:
        """Uvicorn drops a reply to a client that has left, and tells only an application that asks."""
        if getattr(self._server, "disconnected", None) is True:
            self.disconnected()


class _WebSocket(_Exchange):
    """The messages of one connection. The last in each direction stands as the body."""

    def received(self, message: Any) -> None:
        if message["type"] == "websocket.receive":
            self.request.request_body = self._count("messages_received", message)
        elif message["type"] == "websocket.disconnect":
            code = int(message.get("code", _NO_CODE))
            # Uvicorn gives 1005 for a lost connection too. Only its protocol object knows that no close came.
            lost = code == _NO_CODE and getattr(getattr(self._server, "conn", None), "close_rcvd", True) is None
            if self._close(code) and (lost or code not in _ORDERLY_CLOSE_CODES):
                self.request.note_disconnect()

    def sending(self, message: Any) -> None:
        data, kind = self.request.span.data, message["type"]
        if kind == "websocket.accept":
            headers = message.get("headers")
            self.request.respond(101, headers if isinstance(headers, (list, tuple)) else ())
        elif kind == "websocket.send":
            self.request.response_body = self._count("messages_sent", message)
        elif kind != "websocket.close":
            super().sending(message)  # a refusal with an HTTP reply
        elif "status_code" not in data:
            self.request.respond(403, ())  # what the server answers to a close before the handshake
            self._complete = True
        elif self._close(int(message.get("code") or _NORMAL_CLOSE)) and data["close_code"] == _INTERNAL_ERROR:
            self.request.failed = True
            data["error"] = "the application closed the connection with an internal error"

    def refused(self) -> None:
        if not self._complete:
            self.request.note_disconnect()

    def _check_disconnect(self) -> None:
        """The close code tells how a connection has ended."""

    def _close(self, code: int) -> bool:
        """Note a close, and say whether it is the first."""
        if self._complete:
            return False
        self._complete = True
        self.request.span.data["close_code"] = code
        return True

    def _count(self, field: str, message: Any) -> Body:
        data, body, text = self.request.span.data, Body(), message.get("text")
        data[field] = data.get(field, 0) + 1
        body.add(text.encode("utf-8", "replace") if isinstance(text, str) else message.get("bytes"))
        return body


class _Receive(Channel):
    __slots__ = ()

    async def __call__(self) -> Any:
        message = await self.__wrapped__()
        with guarded:
            self._self_exchange.received(message)
        return message


class _Send(Channel):
    __slots__ = ()

    async def __call__(self, message: Any) -> Any:
        exchange = self._self_exchange
        try:
            exchange.sending(message)
        except Exception as error:
            if not guarded.swallows(error):
                raise
        try:
            return await self.__wrapped__(message)
        except OSError:  # how a server says that the connection is closed
            exchange.refused()
            raise
