"""The ASGI application through which every request passes on its way to a route."""

import asyncio
import socket
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crumbs_ingest.receiver.access import Access, Policy
from crumbs_ingest.receiver.bodies import QUOTA, Refusal
from crumbs_ingest.receiver.credentials import BodyStart, bearer, sender_token, tunnelled_key
from crumbs_ingest.receiver.quotas import Quota, Turns
from crumbs_ingest.receiver.replies import refused
from crumbs_ingest.receiver.sink import Sink

SHUTDOWN_SECONDS = 10
_IDLE_SECONDS = 130
"""Longer than proxies keep an idle connection, or one would be closed just as they send a request on it."""
_AT_ONCE = {Access.WRITE: 32, Access.READ: 8}


class Destination:
    """The routes that write to one store, or those that read it."""

    def __init__(self, access: Access, routes: Sequence[BaseRoute], sink: Sink | None) -> None:
        self.router = Router(routes, redirect_slashes=False)
        self.sink = sink
        self.turns = Turns(_AT_ONCE[access])


FindDestination = Callable[[str | None, Access], Awaitable[Destination]]
"""Says where a token leads. Raises `Refusal`."""

Observer = Callable[[str, int, float], None]
"""Is told of each request's route, its status and the seconds that it took."""


class Gate:
    """Serves groups of routes, each to those whom the policy gives the group's access.

    With `projects`, a token leads to its project's own routes. The groups that need one only say which paths exist.
    """

    def __init__(
        self,
        policy: Policy,
        groups: Iterable[tuple[Access, Sequence[BaseRoute]]],
        sink: Sink | None = None,
        projects: FindDestination | None = None,
        observe: Observer = lambda route, status, seconds: None,
    ) -> None:
        self._policy, self._projects, self.observe = policy, projects, observe
        self.routes = [(access, route) for access, routes in groups for route in routes]
        self._open = Router(self._routes_of(Access.OPEN), redirect_slashes=False)
        self._own = {access: Destination(access, self._routes_of(access), sink) for access in _AT_ONCE}
        self._quotas: dict[str | None, Quota] = defaultdict(partial(Quota, policy.limits))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        added = {"x-content-type-options": "nosniff", "vary": "origin"}
        began, status = time.monotonic(), 500
        access, route = self._match(scope)
        start = BodyStart(receive)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(added)
            await send(message)

        try:
            try:
                app = await self._admit(scope, headers, access, added, start)
            except Refusal as refusal:
                app = refused(headers, refusal.status, str(refusal), refusal.retry_after)
            await app(scope, start.receive, send_with_headers)
        finally:
            self.observe(route, status, time.monotonic() - began)

    async def admit_sender(self, token: str | None) -> tuple[Sink, Quota]:
        """Admit a sender that does not come over HTTP. The caller charges its message. Raises `Refusal`."""
        destination, quota = await self._enter(token, Access.WRITE)
        assert destination.sink
        return destination.sink, quota

    async def _admit(
        self, scope: Scope, headers: Headers, access: Access | None, added: dict[str, str], start: BodyStart
    ) -> ASGIApp:
        self._policy.check_host(headers)
        if access is None:
            raise Refusal(404, "Crumbs has no such route. OTLP goes to /v1/traces and /v1/logs.")
        self._policy.check_origin(headers, access)
        if access is Access.OPEN:
            return self._open
        if access is Access.READ:
            self._policy.check_user(scope.get("client"), scope.get("server"))
            token = bearer(headers.get("authorization", ""))
        else:
            if "origin" in headers:
                added["access-control-allow-origin"] = headers["origin"]
                added["access-control-allow-credentials"] = "true"  # `sendBeacon` asks for it; no cookie is ever read
                added["access-control-expose-headers"] = "retry-after, x-sentry-rate-limits"
                if scope["method"] == "OPTIONS":
                    return _preflight(headers)
            token = sender_token(headers, scope["query_string"])
            if not token and self._policy.has_tokens and scope["path"].endswith("/envelope/"):
                token = tunnelled_key(headers, await start.read())
        destination, scope[QUOTA] = await self._enter(token, access)
        return partial(destination.turns.run, destination.router)

    async def _enter(self, token: str | None, access: Access) -> tuple[Destination, Quota]:
        if self._projects:
            destination = await self._projects(token, access)
        else:
            self._policy.check_token(token, access)
            destination = self._own[access]
        destination.turns.check()
        quota = self._quotas[token if self._policy.has_tokens else access.value]
        quota.admit()
        return destination, quota

    def _routes_of(self, wanted: Access) -> list[BaseRoute]:
        return [route for access, route in self.routes if access is wanted]

    def _match(self, scope: Scope) -> tuple[Access | None, str]:
        """The access that a request needs, and its route's pattern, which holds nothing of the request."""
        for wanted in (Match.FULL, Match.PARTIAL):
            for access, route in self.routes:
                if route.matches(scope)[0] is wanted:
                    return access, getattr(route, "path_format", "other")
        return None, "other"


def _preflight(headers: Headers) -> Response:
    allowed = {
        "access-control-allow-methods": "POST",
        "access-control-allow-headers": headers.get("access-control-request-headers", ""),
        "access-control-allow-private-network": "true",
        "access-control-max-age": "600",
    }
    return Response(status_code=204, headers=allowed)


def web_server(gate: Gate, protocol: type[asyncio.Protocol] | None = None) -> uvicorn.Server:
    """A server that prints no request, since URLs hold secrets, and that trusts no proxy's headers."""
    config = uvicorn.Config(
        gate,
        http=protocol or "auto",
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=socket.SOMAXCONN,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
