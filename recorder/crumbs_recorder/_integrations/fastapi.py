"""FastAPI is recorded as the Starlette application that it is. Only its routes differ."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._integrations.starlette import on_match


def install(fastapi: Any) -> None:
    for kind in (fastapi.routing.APIRoute, fastapi.routing.APIWebSocketRoute):
        if "handle" in vars(kind):  # else it is Starlette's, and the route has its whole path
            on_match(kind, _note_route)


def _note_route(request: Any, route: Any, scope: Any) -> None:
    """A route of an included router does not know the prefix under which it was included."""
    included = scope.get("fastapi", {}).get("effective_route_context")
    if getattr(included, "original_route", None) is route:
        route = included
    request.set_route(request.mount + route.path)
