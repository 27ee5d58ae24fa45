"""The third party that the apps call: a scripted HTTP server on the loopback interface."""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class _Reply:
    path: str
    body: Any
    status: int
    delay: float
    times: int | None


class Partner:
    def __init__(self) -> None:
        self._replies: list[_Reply] = []
        self._actions: dict[str, Callable[[], object]] = {}
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, body = answer(self.path)
                with contextlib.suppress(ConnectionError):  # the app may have timed out
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def reply(self, path: str, body: Any, *, status: int = 200, delay: float = 0, times: int | None = None) -> None:
        """Answer calls whose path and query start with `path` with this JSON, for good or only `times` times.

        The newest reply that matches is used. `delay` is in seconds.
        """
        self._replies.append(_Reply(path, body, status, delay, times))

    def during(self, path: str, action: Callable[[], object]) -> None:
        """Run `action` once, while the app waits for its next call to exactly this path."""
        self._actions[path] = action

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path: str) -> tuple[int, bytes]:
        if action := self._actions.pop(path.partition("?")[0], None):
            action()
        for reply in reversed(self._replies):
            if path.startswith(reply.path) and reply.times != 0:
                if reply.times:
                    reply.times -= 1
                time.sleep(reply.delay)
                return reply.status, json.dumps(reply.body).encode()
        return 404, b'{"error": "not found"}'
