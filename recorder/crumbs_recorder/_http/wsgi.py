"""Records the requests of a WSGI application. Bodies are copied as they pass; nothing is read ahead."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, cast

from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._http.disconnects import ClientSocket
from crumbs_recorder._http.server import REQUEST_KEY, Request
from crumbs_recorder._http.wsgi_input import Input
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.proxy import Channel, Proxy, channel
from crumbs_recorder._shared.http import header_dict

WsgiApp = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]

_END = object()


def wsgi(app: WsgiApp) -> WsgiApp:
    """Wrap a WSGI application, so that each request is recorded in a bundle of its own."""
    return cast(WsgiApp, _App(app))


class _App(Proxy):
    __slots__ = ()

    def __call__(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        return serve_wsgi(self.__wrapped__, environ, start_response)


def serve_wsgi(
    app: WsgiApp, environ: dict[str, Any], start_response: Callable[..., Any], socket: Any = None
) -> Iterable[bytes]:
    """Call the application for one request, and record it unless an outer layer does.

    `socket` has the `fileno` of the client's connection, for a server that does not put that in the environ.
    """
    request = None if REQUEST_KEY in environ else _begin(environ)
    if request is None:
        return app(environ, start_response)
    exchange = _Exchange(request, socket or environ.get("gunicorn.socket") or environ.get("werkzeug.socket"))
    reply: Iterable[bytes] = exchange.run(app, environ, channel(_StartResponse, start_response, exchange))
    followed: Iterable[bytes] | None = _follow(exchange, reply, environ.get("wsgi.file_wrapper"))
    return reply if followed is None else followed


@guarded
def _begin(environ: dict[str, Any]) -> Request:
    pairs = [(name, environ[key]) for key, name in _header_keys(tuple(environ)) if environ[key] or key[0] == "H"]
    path = (environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")).encode("latin-1", "replace")
    query = environ.get("QUERY_STRING", "")
    request = Request(environ.get("REQUEST_METHOD", "GET"), path.decode("utf-8", "replace"), query, header_dict(pairs))
    environ[REQUEST_KEY] = request
    if "wsgi.input" in environ and (environ.get("CONTENT_LENGTH") or "HTTP_TRANSFER_ENCODING" in environ):
        environ["wsgi.input"] = Input(environ["wsgi.input"], request)
    return request


@functools.lru_cache(maxsize=64)
def _header_keys(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Those keys of an environ that are headers, each with its name. Some servers put the whole environment in."""
    found = [key for key in keys if key.startswith("HTTP_") or key in ("CONTENT_TYPE", "CONTENT_LENGTH")]
    return [(key, key.removeprefix("HTTP_").replace("_", "-")) for key in found]


class _Exchange:
    """One request, from the call of the application to the server's `close`."""

    def __init__(self, request: Request, socket: Any) -> None:
        self.request = request
        self.connection = request.client = None if socket is None else ClientSocket(socket)

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Run some of the application's code as part of the request, which ends if that code raises."""
        token = self.request.span.enter()
        try:
            return function(*args)
        except BaseException as error:
            if function is next and isinstance(error, StopIteration):
                self.check_length()
            else:
                self._fail(error, while_sending=function is next)
            raise
        finally:
            self.request.span.leave(token)

    @guarded
    def check_length(self) -> None:
        """The application has given its whole body."""
        self.request.has_whole_reply = True
        if self.request.lacks_promised_bytes():
            self.request.note_cut_off()

    @guarded
    def _fail(self, error: BaseException, *, while_sending: bool) -> None:
        # WSGI has no way to end a WebSocket, so libraries raise one of these, bare, to keep the server from replying.
        if self.request.is_websocket and type(error) in (StopIteration, ConnectionError) and not error.args:
            self.request.span.data["status_code"] = 101
            self.request.finish()
            return
        if not isinstance(error, GeneratorExit):
            record_exception(error, handled=False)
        if while_sending and isinstance(error, Exception) and self.request.response_body.size:
            self.request.note_cut_off()
        self.request.finish(error)

    def close(self, close: Callable[[], Any] | None) -> None:
        """End the request. A server that could not write closes the reply while that error is on its way up."""
        with guarded:
            error = sys.exc_info()[1]
            unwritten = isinstance(error, ConnectionError) or type(error).__name__ == "ClientDisconnected"
            if unwritten or (self.connection and self.connection.refused_reply()):
                self.request.note_disconnect()
        if close:
            self.run(close)
        self.finish()

    @guarded
    def finish(self) -> None:
        self.request.finish()


class _StartResponse(Channel):
    __slots__ = ()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        exchange = self._self_exchange
        with guarded:
            status, headers, *rest = *args, *kwargs.values()
            exchange.request.respond(int(status[:3]), headers if isinstance(headers, (list, tuple)) else ())
            if exchange.connection:
                exchange.connection.note_reply()
            if rest and rest[0] and rest[0][1]:  # `exc_info`, from an error page
                record_exception(rest[0][1], handled=True, within=exchange.request.span)
        write = self.__wrapped__(*args, **kwargs)
        return functools.partial(_write, exchange.request, write) if callable(write) else write


def _write(request: Request, write: Callable[[bytes], Any], chunk: bytes) -> Any:
    request.response_body.add(chunk)
    try:
        return write(chunk)
    except ConnectionError:
        request.note_disconnect()
        raise


@guarded
def _follow(exchange: _Exchange, reply: Any, file_wrapper: Any) -> Any:
    """What the server gets in place of a reply. It sends a file without reading it, so that has to stay as it is."""
    is_file = isinstance(file_wrapper, type) and isinstance(reply, file_wrapper)
    if is_file:
        with suppress(AttributeError):
            if exchange.connection:
                reply.close = functools.partial(exchange.close, getattr(reply, "close", None))
                return None
    elif type(reply) in (list, tuple):
        for chunk in reply:
            exchange.request.response_body.add(chunk)
        exchange.check_length()
        if exchange.connection and reply:
            return _ListReply(reply, exchange)
    else:
        return _Reply(reply, exchange)
    exchange.finish()
    return None


class _ListReply(list):  # type: ignore[type-arg]
    """A reply that is ready. The server's `close` tells us whether the client took it."""

    def __init__(self, chunks: Iterable[bytes], exchange: _Exchange) -> None:
        super().__init__(chunks)
        self._exchange = exchange

    def close(self) -> None:
        self._exchange.close(None)

    def __del__(self) -> None:
        self._exchange.finish()


class _Reply(Proxy):
    """A reply that is made while it is sent. The request ends when the server closes it."""

    __slots__ = ("_self_exchange", "_self_iterated")

    def __init__(self, chunks: Iterable[bytes], exchange: _Exchange) -> None:
        self._self_exchange = exchange
        self._self_iterated = False

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__wrapped__, name)
        return functools.partial(self._self_next, self.__wrapped__) if name == "__next__" else member

    def __iter__(self) -> Iterator[bytes]:
        iterator: Iterator[bytes] = self._self_exchange.run(iter, self.__wrapped__)
        if iterator is self.__wrapped__:
            return cast("Iterator[bytes]", self)
        if self._self_iterated:
            return iterator
        self._self_iterated = True
        return iter(functools.partial(self._self_next, iterator), _END)

    def _self_next(self, iterator: Iterator[bytes]) -> Any:
        chunk = self._self_exchange.run(next, iterator)
        self._self_exchange.request.response_body.add(chunk)
        return chunk

    def close(self) -> None:
        self._self_exchange.close(getattr(self.__wrapped__, "close", None))

    def __del__(self) -> None:
        """Test clients often drop a reply without closing it."""
        self._self_exchange.finish()
