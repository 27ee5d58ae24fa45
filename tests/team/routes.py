"""Every route that the server has, and requests to each that it would answer."""

import asyncio
import inspect
import json
import os
import re
from contextlib import AsyncExitStack
from typing import NamedTuple

from crumbs_core.storage.interface import Filter, KeyQuery, Reader, Store
from crumbs_core.storage.opening import open_folder
from crumbs_core.storage.remote.calls import write_arguments
from crumbs_core.storage.remote.protocol import PREFIX
from crumbs_ingest.receiver.access import Access, Policy
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._queries import TOOLS, load_question
from crumbs_mcp._server.site import Site, route_groups
from crumbs_mcp._viewer.answers import ANSWERS
from tests.support.otlp import NANOS, logs, span, traces

WORD = "reindex"
"""Requests that read ask for it, and those that write send it."""


class Call(NamedTuple):
    method: str
    url: str
    body: bytes = b""


def routes():
    """The access, method and pattern of each, from the server's own route groups."""

    async def build():
        store = open_folder(os.path.join(os.devnull, "store"))
        async with AsyncExitStack() as lifetime:
            return await route_groups(Site(store, Sink(store, print), Policy(), lifetime))

    return [
        (access, method, route.path_format)
        for access, group in asyncio.run(build())
        for route in group
        for method in sorted(route.methods - {"HEAD"})
    ]


def calls(access, method, pattern, cid):
    """Requests about one bundle. A route that is not known here still gets one."""
    path = re.sub(r"\{\w+\}", "1", pattern)
    if pattern == "/viewer/{name}":
        return [Call(method, f"/viewer/{name}?{_query(answer, cid)}") for name, answer in ANSWERS.items()]
    if pattern == "/mcp":
        return [Call(method, path, _tool_call(load_question(name), cid)) for name in TOOLS]
    body = _sent(path, cid) if access is Access.WRITE else _asked(path.removeprefix(PREFIX), cid)
    return [Call(method, path, body if method == "POST" else b"")]


def _lines(*objects):
    return "\n".join(map(json.dumps, objects)).encode()


def _sent(path, cid):
    seconds = NANOS / 1e9
    on_page = {"cid": cid, "id": "b" * 16, "ts": seconds, "name": WORD}
    error = {"event_id": "e" * 32, "message": WORD, "contexts": {"trace": {"trace_id": cid, "span_id": "c" * 16}}}
    if path == "/v1/traces":
        return _lines(traces(span(7, WORD, traceId=cid)))
    if path == "/v1/logs":
        return _lines(logs({"traceId": cid, "timeUnixNano": str(NANOS), "body": {"stringValue": WORD}}))
    if path == "/v1/browser":
        return _lines({"events": [on_page | {"kind": "log", "data": {"level": "error", "message": WORD}}]})
    if path.startswith("/v1/browser/recording"):
        recording = on_page | {"id": "d" * 16, "kind": "ui.recording", "data": {}}
        return _lines({"events": [recording]}, {"events": [], "texts": []})
    if path.endswith("/envelope/"):
        return _lines({}, {"type": "event"}, error)
    if path.endswith("/store/"):
        return _lines(error)
    if path == f"{PREFIX}append":
        return _lines({"cid": cid, "id": "s9", "ts": seconds, "fields": {"kind": "log", "name": WORD, "data": {}}})
    return b"{}"


def _asked(name, cid):
    known = {
        **dict.fromkeys(("ids", "prefixes", "signatures", "twins"), (cid,)),
        **dict.fromkeys(("bundle_id", "subject"), cid),
        "chosen": Filter(),
        "fields": ["service"],
        "keys": [],
        "limit": 10,
        "prefix_length": 1,
        "queries": [KeyQuery(cid)],
        "query": WORD,
        "terms": [WORD],
        "weights": {},
        "words": [],
    }
    method = getattr(Reader, name, None) or getattr(Store, name, None)
    wanted = inspect.signature(method).parameters if method else ["ids"]
    return write_arguments({one: known[one] for one in wanted if one in known})


def _query(answer, cid):
    known = {"id": cid, "other": cid, "e": "1", "q": WORD, "query": WORD, "text": WORD}
    return "&".join(f"{one}={known[one]}" for one in inspect.signature(answer).parameters if one in known)


def _tool_call(question, cid):
    known = {"id": cid, "event": "e1", "query": WORD, "path": "app.py"}
    arguments = {one.name: known[one.name] for one in question.parameters if one.name in known}
    params = {"name": question.tool_name, "arguments": arguments}
    return _lines({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
