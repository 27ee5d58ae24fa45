"""MCP over HTTP."""

from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import BaseRoute, Route

from crumbs_ingest.receiver.access import Access
from crumbs_mcp._mcp.server import ToolServer
from crumbs_mcp._server.site import Site

ACCESS = Access.READ


async def routes(site: Site) -> list[BaseRoute]:
    server = ToolServer(site.store)
    # The gate has checked Host and Origin, by a policy that the SDK's own check does not know.
    checked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(stateless_http=True, json_response=True, transport_security=checked)
    await site.lifetime.enter_async_context(server.session_manager.run())
    # The server never speaks first, so there is no stream for a GET to hold open.
    return [Route("/mcp", app, methods=["POST"])]
