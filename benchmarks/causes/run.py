"""What a scenario can do to a running app."""

import contextlib
import http.client
import json
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

from . import repository
from .facts import trace_id_of
from .partner import Partner
from .server import Server


class Options(TypedDict, total=False):
    status: int
    headers: dict[str, str]
    label: str


@dataclass(frozen=True)
class Case:
    """A request to be scored. `output` is what the tool wrote to its file meanwhile, if it has one."""

    scenario: str
    buggy: bool
    request: str
    status: int
    trace_id: str
    output: str


class Run:
    """Sends requests such as `"POST /rides?draft=1"`, each with its own trace id, and returns the replies' JSON.

    `body` is sent as JSON or, if it is bytes, as it is. The reply must have `status`, by default any 2xx.
    A `label`, unique in the suite, lets the fact `labelled(label)` refer to the request.
    """

    def __init__(self, server: Server, partner: Partner, output: Path | None) -> None:
        self.partner = partner
        self.scenario = ""
        self.cases: list[Case] = []
        self._server = server
        self._output = output

    def ok(self, request: str, body: Any = None, **options: Unpack[Options]) -> Any:
        """Send a request that is not scored."""
        return self._send(request, body, options, buggy=False)[1]

    def probe(self, request: str, body: Any = None, **options: Unpack[Options]) -> Any:
        """Send a healthy request, for which any finding is a false alarm."""
        case, reply = self._send(request, body, options, buggy=False)
        self.cases.append(case)
        return reply

    def buggy(self, request: str, body: Any = None, **options: Unpack[Options]) -> Any:
        """Send the request in which the bug shows."""
        case, reply = self._send(request, body, options, buggy=True)
        self.cases.append(case)
        return reply

    def commit(self, subject: str, path: str, old: str, new: str) -> None:
        """Replace `old`, which must occur once in the file, and commit. An empty `old` appends."""
        repository.commit(self._server.repository, subject, path, old, new)

    def restart(self, **variables: str) -> None:
        """Restart the app on its current code, with these environment variables until the next restart."""
        self._server.stop()
        self._server.start(**variables)

    def _send(self, request: str, body: Any, options: Options, *, buggy: bool) -> tuple[Case, Any]:
        method, path = request.split()
        trace_id = trace_id_of(options["label"]) if "label" in options else secrets.token_hex(16)
        headers = {"traceparent": f"00-{trace_id}-{secrets.token_hex(8)}-01"}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers["Content-Type"] = "application/json"
        offset = self._written()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._server.port, timeout=60)) as connection:
            connection.request(method, path, body, headers | options.get("headers", {}))
            response = connection.getresponse()
            text = response.read().decode()
        if response.status == 500:
            self._await_output(offset)
        output = self._output.read_bytes()[offset:].decode() if self._output else ""
        if response.status not in ([options["status"]] if "status" in options else range(200, 300)):
            raise AssertionError(
                f"{self.scenario}: {request} answered {response.status}: {text[:300]}\n{output[-2000:]}"
            )
        reply = json.loads(text) if text and "json" in response.getheader("Content-Type", "") else text
        return Case(self.scenario, buggy, request, response.status, trace_id, output), reply

    def _written(self) -> int:
        return self._output.stat().st_size if self._output else 0

    def _await_output(self, offset: int) -> None:
        """An ASGI server reports an exception only after it has sent the 500."""
        deadline = time.monotonic() + 3
        before = offset
        while self._output and time.monotonic() < deadline:
            time.sleep(0.1)
            if offset < self._written() == before:
                return
            before = self._written()
