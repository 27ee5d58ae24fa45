"""The browser script, and the part of it that is loaded later."""

from importlib.resources import files

from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from crumbs_ingest import browser
from crumbs_ingest.receiver.access import Access
from crumbs_mcp._server.site import Site

ACCESS = Access.OPEN

_HEADERS = {
    "cache-control": "max-age=300",
    # For a tag with `crossorigin`, and for a page that is isolated from other origins.
    "access-control-allow-origin": "*",
    "cross-origin-resource-policy": "cross-origin",
}


async def routes(site: Site) -> list[BaseRoute]:
    return [_script("crumbs.js"), _script("crumbs-page.js")]


def _script(name: str) -> Route:
    source = (files(browser) / name).read_bytes()

    async def script(request: Request) -> Response:
        return Response(source, headers=_HEADERS, media_type="text/javascript")

    return Route(f"/{name}", script, middleware=[Middleware(GZipMiddleware)])
