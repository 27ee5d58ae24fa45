"""A store behind the real gate and `/v1/store` routes, served by a thread, which starts faster than a process."""

import asyncio
import threading
from contextlib import AsyncExitStack, contextmanager

from crumbs_core.plugins import modules
from crumbs_core.storage.opening import open_folder
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_ingest.receiver.access import Policy
from crumbs_ingest.receiver.gate import Gate, web_server
from crumbs_ingest.receiver.listener import open_listener
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._server import routes
from crumbs_mcp._server.site import Site

READ_TOKEN, WRITE_TOKEN = "for-reading-5d1c", "for-writing-9e2a"


@contextmanager
def in_thread(app):
    """Serve an ASGI application, and yield its URL."""
    server = web_server(app)
    with open_listener("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=lambda: asyncio.run(server.serve([listener])), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def store_gate(store):
    policy = Policy(write_token=WRITE_TOKEN, read_token=READ_TOKEN)
    site = Site(store, Sink(store, print), policy, AsyncExitStack())
    groups = [module for module in modules(routes) if "store" in module.__name__.rpartition(".")[2]]
    return Gate(policy, [(module.ACCESS, asyncio.run(module.routes(site))) for module in groups])


def remote_at(url, folder, token=READ_TOKEN):
    return RemoteStore(url, open_folder(folder / ".crumbs"), read_token=token, write_token=WRITE_TOKEN)


@contextmanager
def served(store, folder):
    """Yield the store as a developer in that folder reaches it."""
    with in_thread(store_gate(store)) as url:
        yield remote_at(url, folder)
