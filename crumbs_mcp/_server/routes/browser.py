"""Events from pages."""

from starlette.routing import BaseRoute

from crumbs_ingest.receiver.access import Access
from crumbs_ingest.receiver.browser import browser_routes
from crumbs_mcp._server.site import Site

ACCESS = Access.WRITE


async def routes(site: Site) -> list[BaseRoute]:
    return browser_routes(site.store, site.sink)
