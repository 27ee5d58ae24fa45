"""Traces, logs and metrics."""

from starlette.routing import BaseRoute

from crumbs_ingest.receiver.access import Access
from crumbs_ingest.receiver.otlp import otlp_routes
from crumbs_mcp._server.site import Site

ACCESS = Access.WRITE


async def routes(site: Site) -> list[BaseRoute]:
    return otlp_routes(site.sink)
