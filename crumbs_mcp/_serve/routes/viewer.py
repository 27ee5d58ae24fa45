"""The answers that the viewer shows."""

from starlette.routing import BaseRoute

from crumbs_mcp._serve.site import Site
from crumbs_mcp._viewer.web import answer_routes
from crumbs_recorder._receiver.access import Access

ACCESS = Access.READ


async def routes(site: Site) -> list[BaseRoute]:
    return answer_routes(site.store)
