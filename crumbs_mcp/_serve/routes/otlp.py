"""Traces, logs and metrics."""

from starlette.routing import BaseRoute

from crumbs_mcp._serve.site import Site
from crumbs_recorder._receiver.access import Access
from crumbs_recorder._receiver.otlp import otlp_routes

ACCESS = Access.WRITE


async def routes(site: Site) -> list[BaseRoute]:
    return otlp_routes(site.sink)
