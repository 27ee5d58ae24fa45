"""The ASGI application through which every request passes on its way to a route."""

import socket
from collections.abc import Iterable, Sequence

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crumbs_ingest.receiver.access import Access, Policy
from crumbs_ingest.receiver.bodies import Refusal
from crumbs_ingest.receiver.replies import refused

_SHUTDOWN_SECONDS = 10


class Gate:
    """Serves groups of routes, each to those whom the policy gives the group's access."""

    def __init__(self, policy: Policy, groups: Iterable[tuple[Access, Sequence[BaseRoute]]]) -> None:
        self._policy = policy
        self._groups = [(access, Router(routes, redirect_slashes=False)) for access, routes in groups]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        added = {"x-content-type-options": "nosniff", "vary": "origin"}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(added)
            await send(message)

        try:
            app = self._admit(scope, headers, added)
        except Refusal as refusal:
            app = refused(headers, refusal.status, str(refusal))
        await app(scope, receive, send_with_headers)

    def _admit(self, scope: Scope, headers: Headers, added: dict[str, str]) -> ASGIApp:
        self._policy.check_host(headers)
        access, router = self._group(scope)
        self._policy.check_origin(headers, access)
        if access is Access.WRITE and "origin" in headers:
            added["access-control-allow-origin"] = headers["origin"]
            added["access-control-allow-credentials"] = "true"  # `sendBeacon` asks for it; no cookie is ever read
            if scope["method"] == "OPTIONS":
                return _preflight(headers)
        self._policy.check_token(headers, access)
        self._policy.check_user(scope.get("client"), scope.get("server"), access)
        return router

    def _group(self, scope: Scope) -> tuple[Access, Router]:
        for wanted in (Match.FULL, Match.PARTIAL):
            for access, router in self._groups:
                if any(route.matches(scope)[0] is wanted for route in router.routes):
                    return access, router
        raise Refusal(404, "Crumbs has no such route. OTLP goes to /v1/traces and /v1/logs.")


def _preflight(headers: Headers) -> Response:
    allowed = {
        "access-control-allow-methods": "POST",
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-allow-private-network": "true",
        "access-control-max-age": "600",
    }
    return Response(status_code=204, headers=allowed)


def web_server(gate: Gate) -> uvicorn.Server:
    """A server that prints no request, since URLs hold secrets, and that trusts no proxy's headers."""
    config = uvicorn.Config(
        gate,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=socket.SOMAXCONN,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
