"""Events from pages."""

from starlette.routing import BaseRoute

from crumbs_mcp._serve.site import Site
from crumbs_recorder._receiver.access import Access
from crumbs_recorder._receiver.browser import browser_routes

ACCESS = Access.WRITE


async def routes(site: Site) -> list[BaseRoute]:
    return browser_routes(site.sink)
