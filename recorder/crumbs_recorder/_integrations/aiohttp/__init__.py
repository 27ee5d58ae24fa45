"""aiohttp: the requests that its client sends, and those that its server serves."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._integrations.aiohttp import client, server, streams
from crumbs_recorder._patching.hooks import when_imported


def install(aiohttp: Any) -> None:
    streams.patch_reader(aiohttp.StreamReader)
    client.patch_client(aiohttp)
    when_imported("aiohttp.web", server.patch_server)
