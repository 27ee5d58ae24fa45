"""FastAPI is recorded as the Starlette application that it is. Only its routes and their models differ."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._http.server import REQUEST_KEY
from crumbs_recorder._integrations._pydantic_marks import secret_names
from crumbs_recorder._integrations.starlette import on_match
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch

_secret_names = functools.lru_cache(maxsize=1024)(secret_names)


def install(fastapi: Any) -> None:
    for kind in (fastapi.routing.APIRoute, fastapi.routing.APIWebSocketRoute):
        if "handle" in vars(kind):  # else it is Starlette's, and the route has its whole path
            on_match(kind, _note_route)

    @patch(fastapi.routing.APIRoute, "handle")
    def handle(original: Any, /, self: Any, scope: Any, receive: Any, send: Any) -> Any:
        """Mark the body's secret fields now, since one that fails validation never becomes a secret value."""
        with guarded:
            body = _effective(self, scope).body_field
            if body and REQUEST_KEY in scope and (names := _secret_names(body.field_info.annotation)):
                scope[REQUEST_KEY].mark_parameters(names)
        return original(self, scope, receive, send)


def _note_route(request: Any, route: Any, scope: Any) -> None:
    request.set_route(request.mount + _effective(route, scope).path)


def _effective(route: Any, scope: Any) -> Any:
    """A route of an included router does not know the prefix and the dependencies with which it was included."""
    included = scope.get("fastapi", {}).get("effective_route_context")
    return included if getattr(included, "original_route", None) is route else route
