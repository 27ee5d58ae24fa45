"""Finds the recorded routes that a user means by a route or a path."""

from collections.abc import Iterable

from crumbs_core.model.kinds import HttpServer
from crumbs_core.model.naming import step_name

_MAX_ROUTE = 300
_PLACEHOLDER_SIGNS = frozenset("<{[:*")


def route_of(request: HttpServer) -> str:
    """Return a request's method and route, as in `GET /orders/{id}`."""
    return step_name(request)[:_MAX_ROUTE]


def matching_routes(wanted: str, routes: Iterable[str]) -> list[str]:
    """Return the routes that are the wanted one, else those that serve it as a path, else those that it is a part of.

    The method may be left out, and a placeholder may be written in any framework's way.
    """
    method, parts = _split(wanted)
    known = {route: _split(route) for route in routes}
    candidates = {route: own for route, (own_method, own) in known.items() if method in ("", own_method)}
    return (
        [route for route, own in candidates.items() if own == parts]
        or [route for route, own in candidates.items() if _serves(own, parts)]
        or [route for route, own in candidates.items() if parts and f"/{'/'.join(parts)}/" in f"/{'/'.join(own)}/"]
    )


def _split(route: str) -> tuple[str, list[str]]:
    """Return the method, if there is one, and the segments of the path, with `*` for each placeholder."""
    first, _, rest = route.strip().partition(" ")
    method, path = (first.upper(), rest.strip()) if rest and first.isalpha() else ("", route.strip())
    if path.startswith(("http://", "https://")):
        path = "/".join(path.split("/")[3:])
    segments = filter(None, path.partition("?")[0].lower().split("/"))
    return method, ["*" if _PLACEHOLDER_SIGNS.intersection(segment) else segment for segment in segments]


def _serves(route: list[str], path: list[str]) -> bool:
    return len(route) == len(path) and all(own in ("*", part) for own, part in zip(route, path, strict=True))
