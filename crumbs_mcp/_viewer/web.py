"""The viewer over HTTP. The routes under /viewer/ serve the page of the same release, and are not public."""

import inspect
from contextlib import closing
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.storage.interface import Store
from crumbs_ingest.receiver.access import Access, Policy, is_loopback
from crumbs_ingest.receiver.gate import Gate
from crumbs_ingest.receiver.replies import refused
from crumbs_mcp._render.parts import Part, parts
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers import ANSWERS
from crumbs_mcp._viewer.page import SCRIPTS_ON_DEMAND, built, content_policy, encode, render_page
from crumbs_recorder._shared.location import has_project

_PRIVATE = {"cache-control": "no-store", "referrer-policy": "no-referrer"}
_UNFRAMED = "frame-ancestors 'none'"
_NOT_SERVED = (
    "There is nothing at this address. This is `crumbs open`, which serves only the viewer, at /.\n"
    "Shared links and recording need `crumbs serve`.\n"
)


@dataclass
class ErrorReply:
    """The body of a 400 reply, which says why a question has no answer."""

    message: list[Part]


def viewer_gate(store: Store, policy: Policy) -> Gate:
    """Return an application that serves only the viewer, and takes no events."""
    others = [Route("/{path:path}", lambda _: PlainTextResponse(_NOT_SERVED, 404, _PRIVATE), methods=["GET", "POST"])]
    return Gate(policy, [(Access.OPEN, page_routes()), (Access.READ, answer_routes(store)), (Access.OPEN, others)])


def page_routes() -> list[BaseRoute]:
    html = render_page()
    headers = _PRIVATE | {"content-security-policy": f"{content_policy(served=True)}; {_UNFRAMED}"}

    async def page(request: Request) -> Response:
        return HTMLResponse(html, headers=headers)

    async def script(request: Request) -> Response:
        return Response(built(request.url.path.rpartition("/")[2]), media_type="text/javascript")

    return [Route("/", page), *(Route(f"/{name}", script) for name in SCRIPTS_ON_DEMAND)]


def answer_routes(store: Store) -> list[BaseRoute]:
    headers = _PRIVATE | {"content-security-policy": f"default-src 'none'; {_UNFRAMED}"}

    def answer(request: Request) -> Response:
        try:
            if request.path_params["name"] == "screenshots":
                _require_this_machine(request)
            status, body = 200, _answer(store, request.path_params["name"], dict(request.query_params))
        except CrumbsError as error:
            if isinstance(error, StoreError) and not has_project():  # a team's database may be back in a moment
                return refused(request.headers, 503, str(error))
            status, body = 400, ErrorReply(parts(str(error).replace("list_bundles (`crumbs list`)", "The library")))
        return Response(encode(body), status, headers, "application/json")

    return [Route("/viewer/{name}", answer)]


def _require_this_machine(request: Request) -> None:
    """A proxy on this machine gives its reader away by the name that it asks for, or by a header."""
    forwarded = "forwarded" in request.headers or "x-forwarded-for" in request.headers
    if forwarded or not (
        request.client and is_loopback(request.client.host) and is_loopback(request.url.hostname or "")
    ):
        raise CrumbsError(
            "Screenshots cannot be redacted, so they are shown only on the machine that holds them. "
            "There, `crumbs share --screenshots` makes a link with them."
        )


def _answer(store: Store, name: str, arguments: dict[str, str]) -> object:
    try:
        inspect.signature(ANSWERS[name]).bind(None, **arguments)
    except (KeyError, TypeError):
        raise CrumbsError("This server does not know that question. Reload the page.") from None
    with closing(Source(store, cache=True)) as source:  # each click is a question, and a large bundle takes seconds
        return source.ask(lambda one: ANSWERS[name](one, **arguments))
