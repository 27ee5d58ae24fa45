"""The calls by which a developer's Crumbs reads this store."""

from collections.abc import Iterator
from functools import partial

from starlette.routing import BaseRoute

from crumbs_core.storage.remote.answers import MAX_REQUEST, NewerCall, answers
from crumbs_core.storage.remote.protocol import CLIENT_IS_NEWER
from crumbs_ingest.receiver.access import Access
from crumbs_ingest.receiver.bodies import Refusal
from crumbs_ingest.receiver.store_route import Answer, store_route
from crumbs_mcp._server.site import Site

ACCESS = Access.READ


async def routes(site: Site) -> list[BaseRoute]:
    return [store_route(name, partial(_answer, answer), MAX_REQUEST) for name, answer in answers(site.store).items()]


def _answer(answer: Answer, body: bytes) -> bytes | Iterator[bytes]:
    try:
        return answer(body)
    except NewerCall as error:
        raise Refusal(CLIENT_IS_NEWER, str(error)) from error
