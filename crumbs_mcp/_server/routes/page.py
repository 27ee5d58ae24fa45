"""The viewer's page. It holds nothing that was recorded, so it can ask for the token itself."""

from starlette.routing import BaseRoute

from crumbs_ingest.receiver.access import Access
from crumbs_mcp._server.site import Site
from crumbs_mcp._viewer.web import page_routes

ACCESS = Access.OPEN


async def routes(site: Site) -> list[BaseRoute]:
    return page_routes()
