"""Django: requests over WSGI, ASGI or a test client, their routes, and the exceptions that become replies."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._http.asgi import patch_application
from crumbs_recorder._http.routes import readable_route
from crumbs_recorder._http.server import REQUEST_KEY, Request, expect_requests
from crumbs_recorder._http.wsgi import serve_wsgi
from crumbs_recorder._integrations import _django_marks as marks
from crumbs_recorder._integrations._django_cache import patch_backends
from crumbs_recorder._integrations._django_marks import scope_or_environ
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared.http import header_dict


def install(django: Any) -> None:
    when_imported("django.core.handlers.wsgi", _patch_wsgi)
    when_imported("django.core.handlers.asgi", lambda module: patch_application(module.ASGIHandler))
    when_imported("django.core.handlers.base", _patch_handler)
    when_imported("django.core.handlers.exception", _patch_last_resort)
    when_imported("django.views.decorators.debug", marks.follow_marks)
    when_imported("django.http.request", _patch_request)
    when_imported("django.core.cache", patch_backends)


def _patch_wsgi(module: Any) -> None:
    @patch(module.WSGIHandler, "__call__")
    def call(original: Any, handler: Any, environ: Any, start_response: Any) -> Any:
        return serve_wsgi(functools.partial(original, handler), environ, start_response)


def _patch_request(module: Any) -> None:
    @patch(module.HttpRequest, "_load_post_and_files")
    def load_post(original: Any, request: Any) -> None:
        original(request)
        marks.declare_parameters(request)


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
            if recorded := scope_or_environ(request).get(REQUEST_KEY):
                recorded.set_route("/" + readable_route(match.route))
        marks.mark_before_view(request, match.func)
        return match

    @patch(handler, "process_exception_by_middleware")
    def process_exception(original: Any, self: Any, exception: Exception, request: Any) -> Any:
        response = original(self, exception, request)
        if response is not None and type(exception).__name__ not in ("Http404", "PermissionDenied"):
            record_exception(exception, handled=True)
        return response

    @patch(handler, "get_response")
    def get_response(original: Any, self: Any, request: Any) -> Any:
        with _Handling(request) as handling:
            handling.response = original(self, request)
        return handling.response

    @patch(handler, "get_response_async")
    async def get_response_async(original: Any, self: Any, request: Any) -> Any:
        with _Handling(request) as handling:
            handling.response = await original(self, request)
        return handling.response


class _Handling:
    """The `with` block in which Django makes a response. It records a test client's request, which has no server."""

    def __init__(self, request: Any) -> None:
        self.response: Any = None
        self._request = request
        self._recorded = _begin(request)

    def __enter__(self) -> _Handling:
        if self._recorded:
            self._token = self._recorded.span.enter()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        marks.mark_after_view(self._request)
        if self._recorded is None:
            return
        if error is None:
            _finish(self._recorded, self._request, self.response)
        else:
            if isinstance(error, Exception):
                record_exception(error, handled=False)
            guarded(self._recorded.finish)(error)
        self._recorded.span.leave(self._token)


@guarded
def _begin(request: Any) -> Request | None:
    if REQUEST_KEY in scope_or_environ(request):
        return None
    headers = header_dict(type(request).headers.real_func(request).items())  # `request.headers` would be cached
    recorded = Request(request.method, request.path, request.META.get("QUERY_STRING", ""), headers)
    scope_or_environ(request)[REQUEST_KEY] = recorded
    return recorded


@guarded
def _finish(recorded: Request, request: Any, response: Any) -> None:
    recorded.respond(response.status_code, response.items())
    recorded.request_body.add(getattr(request, "_body", None))
    if not response.streaming:
        recorded.response_body.add(response.content)
    recorded.finish()
