"""Listens, and serves the groups of routes until it is stopped."""

import asyncio
import errno
import os
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.folder import check_writable
from crumbs_ingest.receiver.access import Policy
from crumbs_ingest.receiver.gate import Gate, web_server
from crumbs_ingest.receiver.listener import open_listener
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._server import metrics
from crumbs_mcp._server.preload import preloading
from crumbs_mcp._server.site import Site, route_groups
from crumbs_recorder._shared.servers import announced


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    """Raises `CrumbsError`."""
    try:
        return open_listener(host, port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CrumbsError(
                f"Port {port} is in use, perhaps by another `crumbs serve` or an OpenTelemetry Collector. "
                f"Stop that, or choose another with {option}."
            ) from error
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name is not known"
        raise CrumbsError(f"Cannot listen on {quote(host, 80)}, port {port}: {reason}.") from error


def base_url(listener: socket.socket) -> str:
    """Where a program on this machine reaches the server."""
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def serve(opening: AbstractAsyncContextManager[Gate], listener: socket.socket, ready: Callable[[], None]) -> None:
    """Returns after SIGINT or SIGTERM, once the requests under way are answered. Raises `CrumbsError` at the start."""

    async def run() -> None:
        async with opening as gate:
            await until_stopped(gate, listener, ready)

    asyncio.run(run())


def free_address(host: str, port: int) -> tuple[str, int, str]:
    """The address, port and URL at which gRPC can listen. Raises `CrumbsError` with the reason, which gRPC lacks."""
    with listen(host, port, "--grpc-port") as listener:
        address, port = listener.getsockname()[:2]
        return address, port, base_url(listener)


@asynccontextmanager
async def with_grpc(opening: AbstractAsyncContextManager[Gate], address: str, port: int) -> AsyncIterator[Gate]:
    """The same gate, which also admits OTLP over gRPC during the block."""
    from crumbs_ingest.receiver.grpc import serving_grpc

    async with AsyncExitStack() as lifetime:
        gate = await lifetime.enter_async_context(opening)
        await lifetime.enter_async_context(serving_grpc(gate, address, port))
        yield gate


@asynccontextmanager
async def site_gate(
    store: Store, listener: socket.socket, policy: Policy, warn: Callable[[str], None]
) -> AsyncIterator[Gate]:
    """All the routes, which are announced as served during the block. Raises `CrumbsError` at the start."""
    async with AsyncExitStack() as lifetime:
        site = Site(
            store, Sink(store, warn), policy, lifetime, lambda: None if store.read_only else check_writable(store)
        )
        lifetime.enter_context(preloading(store, site.sink))  # first: a task group would wrap its error
        groups = await route_groups(site)
        lifetime.enter_context(announced(store.path, base_url(listener)))
        yield Gate(policy, groups, site.sink, observe=metrics.count_request)


async def until_stopped(gate: Gate, listener: socket.socket, ready: Callable[[], None]) -> None:
    server = web_server(gate)
    # Uvicorn raises the signal again after it has stopped, and being stopped is no failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    ready()
    await server.serve([listener])
