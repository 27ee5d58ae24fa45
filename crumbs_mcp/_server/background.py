"""The server of `crumbs serve` in a thread, for as long as a command runs."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager

import uvicorn

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_ingest.receiver.gate import web_server
from crumbs_mcp._server.policy import make_policy
from crumbs_mcp._server.server import base_url, listen, site_gate
from crumbs_recorder._shared.servers import running_at


@contextmanager
def serving(store: Store, port: int, say: Callable[[str], None]) -> Iterator[None]:
    """Serve the store on loopback during the block, unless a server of it has that port. The block runs in any case."""
    with ExitStack() as stack:
        url = running_at(store.path)
        try:
            if not (url and url.endswith(f":{port}")):
                url = stack.enter_context(_in_a_thread(store, port, say))
        except CrumbsError as error:
            say(f"{error} The command runs without a server, so no page is recorded.")
        else:
            say(f'The viewer is at {url}/. To record a page, add <script src="{url}/crumbs.js"></script>')
        yield


@contextmanager
def _in_a_thread(store: Store, port: int, warn: Callable[[str], None]) -> Iterator[str]:
    tokens = os.environ.get("CRUMBS_WRITE_TOKEN"), os.environ.get("CRUMBS_READ_TOKEN")
    policy = make_policy("127.0.0.1", (), (), *tokens)
    started: Future[uvicorn.Server] = Future()

    async def serve() -> None:
        try:
            async with site_gate(store, listener, policy, warn) as gate:
                started.set_result(web_server(gate))
                await started.result().serve([listener])
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    with listen("127.0.0.1", port) as listener:
        thread = threading.Thread(target=lambda: asyncio.run(serve()), name="crumbs-serve", daemon=True)
        thread.start()
        server = started.result()
        try:
            yield base_url(listener)
        finally:
            server.should_exit = True
            thread.join()
