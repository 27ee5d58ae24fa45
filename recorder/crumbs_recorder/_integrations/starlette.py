"""Starlette: requests on any server or test client, their routes, and the exceptions that handlers take."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from crumbs_recorder._app.asgi import patch_application
from crumbs_recorder._app.exceptions import record_exception
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch, when_imported
from crumbs_recorder._app.http import MARK, expect_requests


def install(starlette: Any) -> None:
    when_imported("starlette.applications", _patch_application)
    when_imported("starlette.routing", _patch_routes)
    when_imported("starlette._exception_handler", _patch_handlers)
    when_imported("starlette.middleware.errors", _patch_last_resort)


def on_match(kind: Any, note: Callable[[Any, Any, Any], None]) -> None:
    """Call `note` with the recorded request, the route and the scope whenever a route of this class is chosen."""
    original = kind.handle

    @functools.wraps(original)
    async def handle(route: Any, scope: Any, receive: Any, send: Any) -> None:
        if MARK in scope:
            with guarded:
                note(scope[MARK], route, scope)
        await original(route, scope, receive, send)

    kind.handle = handle


def _patch_application(module: Any) -> None:
    patch_application(module.Starlette)
    expect_requests()


def _patch_routes(module: Any) -> None:
    on_match(module.Route, lambda request, route, scope: request.set_route(request.mount + route.path))
    on_match(module.Mount, _note_mount)


def _note_mount(request: Any, mount: Any, scope: Any) -> None:
    request.mount += mount.path
    request.set_route(request.mount + "/{path}")  # stands if what is mounted has no routes, as with static files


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
    http_error = sys.modules["starlette.exceptions"].HTTPException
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


class _Watched:
    def __init__(self, app: Any) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await self.app(scope, receive, send)
        except Exception as error:
            record_exception(error, handled=False)
            raise
