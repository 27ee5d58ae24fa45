"""Records the requests of a WSGI application. Bodies are copied as they pass; nothing is read ahead."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from crumbs_recorder._app.exceptions import record_exception
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.http import MARK, Body, Request, header_dict

WsgiApp = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]


def wsgi(app: WsgiApp) -> WsgiApp:
    """Wrap a WSGI application, so that each request is recorded in a bundle of its own."""
    return lambda environ, start_response: serve_wsgi(app, environ, start_response)


def serve_wsgi(app: WsgiApp, environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    """Call the application for one request, and record it unless an outer layer does."""
    request = None if MARK in environ else _begin(environ)
    if request is None:
        return app(environ, start_response)

    def start_recorded(status: str, headers: Any, *more: Any, **named: Any) -> Any:
        with guarded:
            request.respond(int(status[:3]), headers if isinstance(headers, (list, tuple)) else ())
        write = start_response(status, headers, *more, **named)

        def write_recorded(chunk: bytes) -> Any:
            request.response_body.add(chunk)
            return write(chunk)

        return write_recorded if write else write

    result: Iterable[bytes] = _within(request, app, environ, start_recorded)
    wrapper = environ.get("wsgi.file_wrapper")
    # Servers treat these specially: they take a list's length, and send a file without reading it.
    if type(result) in (list, tuple) or (isinstance(wrapper, type) and isinstance(result, wrapper)):
        with guarded:
            for chunk in result if isinstance(result, (list, tuple)) else ():
                request.response_body.add(chunk)
            request.finish()
        return result
    return (_SizedReply if hasattr(result, "__len__") else _Reply)(request, result)


@guarded
def _begin(environ: dict[str, Any]) -> Request:
    pairs = [
        (name.removeprefix("HTTP_").replace("_", "-"), value)
        for name, value in environ.items()
        if name.startswith("HTTP_") or (value and name in ("CONTENT_TYPE", "CONTENT_LENGTH"))
    ]
    path = (environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")).encode("latin-1", "replace")
    query = environ.get("QUERY_STRING", "")
    request = Request(environ.get("REQUEST_METHOD", "GET"), path.decode("utf-8", "replace"), query, header_dict(pairs))
    environ[MARK] = request
    if "wsgi.input" in environ and (environ.get("CONTENT_LENGTH") or "HTTP_TRANSFER_ENCODING" in environ):
        environ["wsgi.input"] = _Input(environ["wsgi.input"], request.request_body)
    return request


def _within(request: Request, function: Callable[..., Any], *args: Any) -> Any:
    """Run some of the application's code as part of a request, which ends if that code raises."""
    token = request.step.enter()
    try:
        return function(*args)
    except StopIteration:
        raise
    except BaseException as error:
        if not isinstance(error, GeneratorExit):
            record_exception(error, handled=False)
        with guarded:
            request.finish(error)
        raise
    finally:
        request.step.leave(token)


class _Input:
    """Stands in for `wsgi.input`, and has exactly the methods that it has."""

    def __init__(self, stream: Any, body: Body) -> None:
        self._stream = stream
        self._body = body

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.readline, b"")

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._stream, name)
        if not name.startswith("read") or name == "readable":
            return member

        def read(*args: Any, **kwargs: Any) -> Any:
            result = member(*args, **kwargs)
            with guarded:
                if name.startswith("readinto"):
                    self._body.add(memoryview(args[0])[: result or 0])
                else:
                    self._body.add(b"".join(result) if isinstance(result, list) else result)
            return result

        return read


class _Reply:
    """A reply that is made while it is sent. The request ends when the server closes it."""

    def __init__(self, request: Request, chunks: Iterable[bytes]) -> None:
        self._request = request
        self._chunks: Any = chunks
        self._iterator: Iterator[bytes] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chunks, name)

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        if self._iterator is None:
            self._iterator = _within(self._request, iter, self._chunks)
        chunk: bytes = _within(self._request, next, self._iterator)
        self._request.response_body.add(chunk)
        return chunk

    def close(self) -> None:
        if hasattr(self._chunks, "close"):
            _within(self._request, self._chunks.close)
        self.__del__()

    def __del__(self) -> None:
        """Test clients often drop a reply without closing it."""
        with guarded:
            self._request.finish()


class _SizedReply(_Reply):
    def __len__(self) -> int:
        return len(self._chunks)
