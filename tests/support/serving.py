"""A real `crumbs serve`."""

import asyncio
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from crumbs_core.storage.files.store import FileStore
from tests.support.processes import CRUMBS


class Served(NamedTuple):
    url: str
    store: FileStore | None
    process: subprocess.Popen

    def ask(self, tool, token=None, mode="auto", **arguments):
        """The text of a tool's reply, through the MCP SDK's client."""

        async def call():
            headers = {"authorization": f"Bearer {token}"} if token else {}
            async with (
                httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
                Client(streamable_http_client(f"{self.url}/mcp", http_client=http), mode=mode) as client,
            ):
                return (await client.call_tool(tool, arguments)).content[0].text

        with ThreadPoolExecutor(1) as pool:  # Playwright may have an event loop running in this thread
            return pool.submit(asyncio.run, call()).result()


@contextmanager
def serving(folder, *options, **variables):
    """Serves the store in a folder, with none of the caller's settings, so that a module's tests can share it."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    with started(folder, ["--dir", folder / ".crumbs", *options], environment) as served:
        yield served._replace(store=FileStore(folder / ".crumbs"))


@contextmanager
def started(folder, options, environment):
    command = [CRUMBS, "serve", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as process:
        try:
            address = re.search(r"http://\S+", process.stdout.readline())
            assert address, process.stderr.read()
            yield Served(address[0], None, process)
        finally:
            process.terminate()
            errors = process.communicate(timeout=60)[1]
    assert "Traceback" not in errors, errors
