"""An OTLP receiver beside a command that may never use it, so nothing is loaded before the first connection."""

import selectors
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from crumbs_core.storage.interface import Store
from crumbs_ingest.receiver.listener import open_listener


@contextmanager
def receiving(store: Store) -> Iterator[str]:
    """Take OTLP on a free loopback port, and yield the base URL. On exit, all that was sent is stored."""
    stop, stopped = socket.socketpair()
    with open_listener("127.0.0.1", 0) as listener, stopped:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=_wait, args=(store, listener, stopped), name="crumbs-otlp", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            stop.close()
            thread.join()


def _wait(store: Store, listener: socket.socket, stopped: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(listener, selectors.EVENT_READ)
        selector.register(stopped, selectors.EVENT_READ)
        ready = [key.fileobj for key, _ in selector.select()]
    if listener in ready:
        _serve(store, listener, stopped)


def _serve(store: Store, listener: socket.socket, stopped: socket.socket) -> None:
    import asyncio

    from crumbs_ingest.receiver.access import Access, Policy
    from crumbs_ingest.receiver.gate import Gate, web_server
    from crumbs_ingest.receiver.otlp import otlp_routes
    from crumbs_ingest.receiver.relay import relaying_grpc
    from crumbs_ingest.receiver.sink import Sink

    sink = Sink(store, lambda trouble: print(f"crumbs: {trouble}", file=sys.stderr))
    gate = Gate(Policy(), [(Access.WRITE, otlp_routes(sink))], sink)

    async def serve() -> None:
        async with relaying_grpc(gate) as protocol:
            server = web_server(gate, protocol)
            serving = asyncio.create_task(server.serve([listener]))
            stopped.setblocking(False)
            await asyncio.get_running_loop().sock_recv(stopped, 1)
            # A sender that left without waiting for its reply may still be in the listener's queue.
            while not (server.started or serving.done()):
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.02)
            server.should_exit = True
            await serving

    asyncio.run(serve())
