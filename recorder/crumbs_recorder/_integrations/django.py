"""Django: requests over WSGI, ASGI or a test client, their routes, and the exceptions that become replies."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crumbs_recorder._app.asgi import patch_application
from crumbs_recorder._app.exceptions import record_exception
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch, when_imported
from crumbs_recorder._app.http import MARK, Request, expect_requests, header_dict
from crumbs_recorder._app.wsgi import serve_wsgi

_ANCHORS = re.compile(r"^\^|(?:\$|\\Z)$")


def install(django: Any) -> None:
    when_imported("django.core.handlers.wsgi", _patch_wsgi)
    when_imported("django.core.handlers.asgi", lambda module: patch_application(module.ASGIHandler))
    when_imported("django.core.handlers.base", _patch_handler)
    when_imported("django.core.handlers.exception", _patch_last_resort)


def _patch_wsgi(module: Any) -> None:
    @patch(module.WSGIHandler, "__call__")
    def call(original: Any, handler: Any, environ: Any, start_response: Any) -> Any:
        return serve_wsgi(functools.partial(original, handler), environ, start_response)


def _patch_last_resort(module: Any) -> None:
    @patch(module, "handle_uncaught_exception")
    def handle(original: Any, request: Any, resolver: Any, exc_info: Any) -> Any:
        record_exception(exc_info[1], handled=False)
        return original(request, resolver, exc_info)


def _patch_handler(module: Any) -> None:
    handler = module.BaseHandler

    @patch(handler, "load_middleware")
    def load_middleware(original: Any, *args: Any, **kwargs: Any) -> Any:
        guarded(expect_requests)()  # here and not on import, which every management command does
        return original(*args, **kwargs)

    @patch(handler, "resolve_request")
    def resolve_request(original: Any, self: Any, request: Any) -> Any:
        match = original(self, request)
        with guarded:
            if recorded := _carrier(request).get(MARK):
                recorded.set_route("/" + _ANCHORS.sub("", match.route))
        return match

    @patch(handler, "process_exception_by_middleware")
    def process_exception(original: Any, self: Any, exception: Exception, request: Any) -> Any:
        response = original(self, exception, request)
        if response is not None and type(exception).__name__ not in ("Http404", "PermissionDenied"):
            record_exception(exception, handled=True)
        return response

    @patch(handler, "get_response")
    def get_response(original: Any, self: Any, request: Any) -> Any:
        with _from_test_client(request) as responses:
            responses.append(original(self, request))
        return responses[0]

    original = handler.get_response_async

    @functools.wraps(original)
    async def get_response_async(self: Any, request: Any) -> Any:
        with _from_test_client(request) as responses:
            responses.append(await original(self, request))
        return responses[0]

    handler.get_response_async = get_response_async


def _carrier(request: Any) -> Any:
    """The ASGI scope or the WSGI environ."""
    return getattr(request, "scope", None) or request.META


@contextmanager
def _from_test_client(request: Any) -> Iterator[list[Any]]:
    """Record a request that came through neither WSGI nor ASGI. The block puts its response in the list."""
    responses: list[Any] = []
    recorded = _begin(request)
    if recorded is None:
        yield responses
        return
    token = recorded.step.enter()
    try:
        yield responses
    except BaseException as error:
        if isinstance(error, Exception):
            record_exception(error, handled=False)
        guarded(recorded.finish)(error)
        raise
    else:
        _finish(recorded, request, responses[0])
    finally:
        recorded.step.leave(token)


@guarded
def _begin(request: Any) -> Request | None:
    if MARK in _carrier(request):
        return None
    headers = header_dict(type(request).headers.real_func(request).items())  # `request.headers` would be cached
    recorded = Request(request.method, request.path, request.META.get("QUERY_STRING", ""), headers)
    _carrier(request)[MARK] = recorded
    return recorded


@guarded
def _finish(recorded: Request, request: Any, response: Any) -> None:
    recorded.respond(response.status_code, response.items())
    recorded.request_body.add(getattr(request, "_body", None))
    if not response.streaming:
        recorded.response_body.add(response.content)
    recorded.finish()
