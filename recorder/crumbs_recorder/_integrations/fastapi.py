"""FastAPI is recorded as the Starlette application that it is. Only its routes and their models differ."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._integrations._pydantic_marks import secret_names
from crumbs_recorder._integrations.starlette import on_match

_secret_names = functools.lru_cache(maxsize=1024)(secret_names)


def install(fastapi: Any) -> None:
    routing = fastapi.routing
    if "handle" in vars(routing.APIWebSocketRoute):  # else it is Starlette's, and the route has its whole path
        on_match(routing.APIWebSocketRoute, _note_route)
    on_match(routing.APIRoute, _note_route_and_body)


def _note_route_and_body(request: Any, route: Any, scope: Any) -> None:
    """Mark the body's secret fields now, since one that fails validation never becomes a secret value."""
    route = _effective(route, scope)
    request.set_route(request.mount + route.path)
    if (body := route.body_field) and (names := _secret_names(body.field_info.annotation)):
        request.mark_parameters(names)


def _note_route(request: Any, route: Any, scope: Any) -> None:
    request.set_route(request.mount + _effective(route, scope).path)


def _effective(route: Any, scope: Any) -> Any:
    """A route of an included router does not know the prefix and the dependencies with which it was included."""
    included = scope.get("fastapi", {}).get("effective_route_context")
    return included if getattr(included, "original_route", None) is route else route
