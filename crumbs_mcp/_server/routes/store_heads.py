"""Tells `crumbs push` how far the store has some bundles."""

from starlette.routing import BaseRoute

from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_core.storage.remote.adopting import HEADS, answer_heads, read_lengths
from crumbs_ingest.receiver.access import Access
from crumbs_ingest.receiver.store_route import store_route
from crumbs_mcp._server.site import Site

ACCESS = Access.READ
_MAX_BODY = 2**20


async def routes(site: Site) -> list[BaseRoute]:
    def answer(body: bytes) -> bytes:
        lengths = read_lengths(body)
        return answer_heads(site.store, lengths, maintenance_of(site.store).removed(lengths))

    return [store_route(HEADS, answer, _MAX_BODY)]
