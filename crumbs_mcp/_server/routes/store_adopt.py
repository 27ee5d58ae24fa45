"""Takes the bundles of `crumbs push`. The reply is the same whatever the store holds."""

from starlette.routing import BaseRoute

from crumbs_core.parsing.bodies import MAX_VALUES, too_many_values
from crumbs_core.storage.remote.adopting import ADOPT
from crumbs_core.storage.remote.parts import MAX_REQUEST, decode
from crumbs_ingest.pipeline.adopting import adopt_parts
from crumbs_ingest.receiver.access import Access
from crumbs_ingest.receiver.bodies import Refusal
from crumbs_ingest.receiver.store_route import store_route
from crumbs_mcp._server.site import Site

ACCESS = Access.WRITE


async def routes(site: Site) -> list[BaseRoute]:
    def answer(body: bytes) -> bytes:
        if too_many_values(body):
            raise Refusal(413, f"A request may have {MAX_VALUES:,} values.")
        adopt_parts(site.store, list(decode(body)))
        return b"{}"

    return [store_route(ADOPT, answer, MAX_REQUEST, from_pages=False)]
