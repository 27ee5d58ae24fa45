"""Starlette: requests on any server or test client, their routes, and the exceptions that handlers take."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from crumbs_recorder._core.sensitive import declare
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._http.asgi import patch_application
from crumbs_recorder._http.server import REQUEST_KEY, expect_requests
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._patching.proxy import Proxy
from crumbs_recorder._shared import real


def install(starlette: Any) -> None:
    when_imported("starlette.applications", _patch_application)
    when_imported("starlette.routing", _patch_routes)
    when_imported("starlette._exception_handler", _patch_handlers)
    when_imported("starlette.middleware.errors", _patch_last_resort)
    when_imported("starlette.datastructures", _patch_secret)


def on_match(kind: Any, note: Callable[[Any, Any, Any], None]) -> None:
    """Call `note` with the recorded request, the route and the scope whenever a route of this class is chosen."""

    guarded_note = guarded(note)

    @patch(kind, "handle")
    def handle(original: Any, /, self: Any, scope: Any, receive: Any, send: Any) -> Any:
        if REQUEST_KEY in scope:
            guarded_note(scope[REQUEST_KEY], self, scope)
        return original(self, scope, receive, send)


def _patch_application(module: Any) -> None:
    patch_application(module.Starlette)
    expect_requests()


def _patch_routes(module: Any) -> None:
    for kind in (module.Route, module.WebSocketRoute):
        on_match(kind, lambda request, route, scope: request.set_route(request.mount + route.path))
    on_match(module.Mount, _note_mount)


def _note_mount(request: Any, mount: Any, scope: Any) -> None:
    request.mount += mount.path
    request.set_route(request.mount + "/{path}")  # stands if what is mounted has no routes, as with static files


def _patch_secret(module: Any) -> None:
    @patch(module.Secret, "__str__")
    def reveal(original: Any, secret: Any) -> Any:
        value = original(secret)
        declare(value)
        return value


def _patch_handlers(module: Any) -> None:
    @patch(module, "_lookup_exception_handler")
    def lookup(original: Any, handlers: Any, error: Exception) -> Any:
        handler = original(handlers, error)
        with guarded:
            if handler is not None and not _is_plain_reply(error):
                record_exception(error, handled=True)
        return handler


def _is_plain_reply(error: Exception) -> bool:
    """Whether an exception is only the framework's way to answer that the request is wrong."""
    http_error = real.modules["starlette.exceptions"].HTTPException
    if isinstance(error, http_error):
        return bool(error.status_code < 500)
    return any(kind.__name__ in ("RequestValidationError", "WebSocketException") for kind in type(error).__mro__)


def _patch_last_resort(module: Any) -> None:
    """Record an exception before the application's 500 handler logs it, which would count as handling it."""

    @patch(module.ServerErrorMiddleware, "__init__")
    def init(original: Any, middleware: Any, *args: Any, **kwargs: Any) -> None:
        original(middleware, *args, **kwargs)
        if getattr(middleware, "handler", None):
            middleware.app = _Watched(middleware.app)


class _Watched(Proxy):
    __slots__ = ()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await self.__wrapped__(scope, receive, send)
        except Exception as error:
            record_exception(error, handled=False)
            raise
