import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from crumbs_mcp._admin.rerun import requests
from crumbs_mcp._cli.main import main


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, body))
        status, headers, content = self.server.reply
        if status:
            self.send_response(status)
            for name, value in {"content-length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def start_server():
    """Starts servers that are not recorded. Each gives its `reply`, and keeps the requests in `seen`."""
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.seen, server.reply, server.host = [], (200, {}, b"ok"), f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def rerun(monkeypatch):
    """Runs `crumbs rerun` in this process, checks its exit status, and returns all that it printed."""
    monkeypatch.setattr(requests, "_RECORD_SECONDS", 0)
    monkeypatch.setattr("gc.set_threshold", lambda threshold: None)

    def run(*arguments, status, stream="output"):
        result = CliRunner().invoke(main, ["rerun", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return getattr(result, stream)

    return run
