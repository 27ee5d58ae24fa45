"""The browser script."""

from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from crumbs_mcp._serve.site import Site
from crumbs_recorder import _browser
from crumbs_recorder._receiver.access import Access

ACCESS = Access.OPEN

_HEADERS = {
    "cache-control": "max-age=300",
    # For a tag with `crossorigin`, and for a page that is isolated from other origins.
    "access-control-allow-origin": "*",
    "cross-origin-resource-policy": "cross-origin",
}


async def routes(site: Site) -> list[BaseRoute]:
    source = (files(_browser) / "crumbs.js").read_bytes()

    async def script(request: Request) -> Response:
        return Response(source, headers=_HEADERS, media_type="text/javascript")

    return [Route("/crumbs.js", script)]
