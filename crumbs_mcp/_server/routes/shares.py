"""Shared links. The token in the path is the only credential, and it opens one stored page."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from crumbs_core.storage.maintenance.shares import open_shared_page
from crumbs_ingest.receiver.access import Access
from crumbs_mcp._server.site import Site

ACCESS = Access.OPEN

_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-robots-tag": "noindex",
    # The page's own policy names its script and style. A browser enforces both.
    "content-security-policy": "connect-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
}
_UNKNOWN = "This link opens nothing. Ask whoever sent it for a new one.\n"


async def routes(site: Site) -> list[BaseRoute]:
    def shared(request: Request) -> Response:
        page = open_shared_page(site.store, request.path_params["token"], counted=request.method == "GET")
        if page is None:
            return Response(_UNKNOWN, 404, _HEADERS, "text/plain")
        return Response(page, 200, _HEADERS, "text/html")

    return [Route("/s/{token:path}", shared)]
