"""One real server for all tests, behind a proxy that each test can make fail."""

import gzip
import http.client
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support.serving import serving

TOKENS = {"CRUMBS_WRITE_TOKEN": "writewritewritewrite", "CRUMBS_READ_TOKEN": "readreadreadreadread"}
KEY = "thekeyofthewholeteam"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), CRUMBS_KEY=KEY, **TOKENS) as served:
        yield served


class Proxy(ThreadingHTTPServer):
    """`fault(body)` gives None to pass a request on, a status and headers, "hang", or "lose" to drop the reply."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.url = urlsplit(target).netloc, f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda body: None
        self.headers = {}
        """They replace those of each request."""
        self.bodies, self.released = [], threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.append(body := gzip.decompress(raw) if "content-encoding" in self.headers else raw)
        fault = self.server.fault(body)
        if fault == "hang":
            self.server.released.wait()
        elif isinstance(fault, tuple):
            self._reply(*fault, b'{"message":"No."}')
        else:
            with closing(http.client.HTTPConnection(self.server.target)) as connection:
                headers = {name.lower(): value for name, value in self.headers.items()} | self.server.headers
                connection.request("POST", self.path, raw, headers)
                reply = connection.getresponse()
                if fault != "lose":
                    self._reply(reply.status, dict(reply.getheaders()), reply.read())

    def _reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in (headers | {"content-length": len(body)}).items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # the sender has ended
            self.end_headers()
            self.wfile.write(body)


@pytest.fixture
def proxy(server, project, monkeypatch):
    """The test's environment is that of a sender to the server, through the proxy."""
    with Proxy(server.url) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("CRUMBS_URL", proxy.url)
        monkeypatch.setenv("CRUMBS_WRITE_TOKEN", TOKENS["CRUMBS_WRITE_TOKEN"])
        yield proxy
        proxy.released.set()
        proxy.shutdown()
