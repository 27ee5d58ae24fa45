"""The redacted events that helpers send, and their check of the key."""

from starlette.routing import BaseRoute

from crumbs_core.storage.remote import key_proof
from crumbs_core.storage.remote.batches import MAX_BODY
from crumbs_ingest.receiver.access import Access
from crumbs_ingest.receiver.appending import Appender
from crumbs_ingest.receiver.store_route import store_route
from crumbs_mcp._server.site import Site

ACCESS = Access.WRITE


async def routes(site: Site) -> list[BaseRoute]:
    return [
        store_route("append", Appender(site.store), MAX_BODY, from_pages=False),
        store_route("key", lambda proof: key_proof.answer(site.store.key(), proof), 2**20, from_pages=False),
    ]
