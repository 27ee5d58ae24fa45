"""The answers that the viewer shows."""

from starlette.routing import BaseRoute

from crumbs_ingest.receiver.access import Access
from crumbs_mcp._server.site import Site
from crumbs_mcp._viewer.web import answer_routes

ACCESS = Access.READ


async def routes(site: Site) -> list[BaseRoute]:
    return answer_routes(site.store)
