"""Calls with Requests, HTTPX and urllib to a server of the test's own."""

import gzip
import json
import random
import socket
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import brotli
import pytest

from tests.support.processes import free_port, recorded
from tests.support.stores import everything_on_disk, stored

# `call` returns the status and the body that the library gave, and `FAULT` is what it raises without a reply.
CLIENTS = {
    "requests": """
        import requests
        FAULT = requests.RequestException
        def call(url, body=None, timeout=60):
            reply = requests.request("POST" if body else "GET", url, data=body, timeout=timeout)
            return reply.status_code, reply.content
    """,
    "httpx": """
        import httpx
        FAULT, client = httpx.TransportError, httpx.Client(follow_redirects=True)
        def call(url, body=None, timeout=60):
            reply = client.request("POST" if body else "GET", url, content=body, timeout=timeout)
            return reply.status_code, reply.content
    """,
    "httpx async": """
        import asyncio, httpx
        FAULT, client = httpx.TransportError, httpx.AsyncClient(follow_redirects=True)
        def call(url, body=None, timeout=60):
            reply = asyncio.run(client.request("POST" if body else "GET", url, content=body, timeout=timeout))
            return reply.status_code, reply.content
    """,
    "urllib": """
        import urllib.request
        FAULT = OSError
        def call(url, body=None, timeout=60):
            try:
                reply = urllib.request.urlopen(url, body, timeout)
            except urllib.error.HTTPError as error:
                reply = error
            with reply:
                return reply.status, reply.read()
    """,
}
LONG_JSON = json.dumps({"rate": 0.08, "ids": random.Random(1).sample(range(10**6), 9000)}).encode()
each_client = pytest.mark.parametrize("client", CLIENTS)


class Partner(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["traceparent"]))
        self.rfile.read(int(self.headers["content-length"] or 0))
        status, body, headers = {
            "/down": (503, b"try later", {}),
            "/long": (200, b"a row " * 50_000, {}),
            "/moved": (302, b"", {"Location": "/rates"}),
            "/packed": (200, gzip.compress(brotli.compress(LONG_JSON, quality=1)), {"Content-Encoding": "br, gzip"}),
        }.get(self.path, (200, json.dumps({"rate": None}).encode(), {}))
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def partner(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Partner) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def calls(store, client, source):
    recorded(textwrap.dedent(CLIENTS[client]) + "with crumbs.bundle('job'):\n" + source)
    return stored(store, "http.client")


@each_client
def test_a_call_has_its_status_and_capped_bodies_and_the_server_gets_the_id(store, partner, client):
    source = f"""
        assert call("{partner.url}/rates?token=q7Zt0k", b'{{"region": "north"}}') == (200, b'{{"rate": null}}')
        assert call("{partner.url}/down") == (503, b"try later")
        assert call("{partner.url}/long") == (200, b"a row " * 50_000)
        call("{partner.url}/packed")
        assert call("{partner.url}/moved")[0] == 200
    """
    rates, down, long, packed, *hops = events = calls(store, client, source)
    assert (rates["name"], rates["status"]) == (f"POST {partner.url}/rates", "ok")
    assert (rates["data"]["request_body"], rates["data"]["response_body"]) == ({"region": "north"}, {"rate": None})
    assert rates["data"]["caller"].startswith("app.py:")
    assert b"q7Zt0k" not in everything_on_disk(store)
    assert (down["status"], down["data"]["status_code"], down["data"]["response_body"]) == ("error", 503, "try later")
    assert long["data"]["response_body"].endswith("<cut: 300000 bytes in all>")
    assert packed["data"]["response_body"]["rate"] == 0.08
    assert [hop["data"]["status_code"] for hop in hops] == [302, 200]
    assert [header for _, header in partner.seen] == [f"00-{event['cid']}-{event['id']}-01" for event in events]


@each_client
def test_a_timeout_and_a_refused_connection_are_raised_and_recorded(store, partner, client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = f"""
        for port in {silent.getsockname()[1]}, {free_port()}:
            try:
                call(f"http://127.0.0.1:{{port}}/", timeout=0.2)
            except FAULT:
                continue
            raise SystemExit(1)
        """
        timeout, refused = calls(store, client, source)
    assert (timeout["status"], refused["status"]) == ("error", "error")
    assert "Timeout" in timeout["data"]["error"]
    assert "connect" in refused["data"]["error"].lower()


def test_another_host_gets_the_id_only_if_it_is_listed(store, project, partner, monkeypatch):
    monkeypatch.setenv("http_proxy", partner.url)  # so that the test's server answers for every name
    (project / "crumbs.toml").write_text('[recorder]\ntrace_hosts = ["*.shop.invalid"]\n', encoding="utf-8")
    source = """
        for host in "stock.shop.invalid", "bank.invalid", "notshop.invalid":
            call(f"http://{host}/")
    """
    calls(store, "requests", source)
    assert [bool(header) for _, header in partner.seen] == [True, False, False]


def test_a_streamed_reply_is_not_read_ahead(store, partner):
    source = f"""
        reply = requests.get("{partner.url}/long", stream=True)
        assert reply.raw.read() == b"a row " * 50_000
    """
    (call,) = calls(store, "requests", source)
    assert (call["status"], call["data"]["status_code"]) == ("ok", 200)
