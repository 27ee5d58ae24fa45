"""What Sentry's SDKs send."""

from starlette.routing import BaseRoute

from crumbs_ingest.receiver.access import Access
from crumbs_ingest.receiver.sentry import sentry_routes
from crumbs_mcp._server.site import Site

ACCESS = Access.WRITE


async def routes(site: Site) -> list[BaseRoute]:
    return sentry_routes(site.sink)
