"""What every HTTP integration records alike: headers, capped bodies, and the step of a served request."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._app import code_watch, process, switches
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.ids import new_bundle_id
from crumbs_recorder._app.snapshot import plain_text
from crumbs_recorder._app.steps import Step, active
from crumbs_recorder._format.ids import parse_traceparent

MAX_BODY = 16_384
MAX_JSON = 262_144
"""Up to this size JSON goes to the helper whole, which can then cut it and still tell how long each list was."""
MARK = "crumbs.request"
"""The key of the `Request` in a WSGI environ or an ASGI scope, by which nested layers record a request once."""
QUIET: ContextVar[bool] = ContextVar("crumbs_quiet", default=False)
"""Set while an integration records a call itself, so that the request beneath it is no `http.client` as well."""
_MAX_HEADERS = 100
_CAUSE_COOKIE = re.compile(r"(?:^|; ?)crumbs_traceparent=([0-9a-f-]{55})")
_note_settings = guarded(switches.note)


def expect_requests() -> None:
    """Start the helper now, so that it is ready when the first request fails."""
    process.outbox().start_helper()


def header_dict(pairs: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    """Headers, given as text or bytes, by their names in lower case."""
    headers: dict[str, str] = {}
    for name, value in pairs:
        name = (name.decode("latin-1") if isinstance(name, bytes) else plain_text(str(name))).lower()
        value = plain_text(value.decode("latin-1") if isinstance(value, bytes) else str.__str__(str(value)))
        if name in headers:
            headers[name] = plain_text(f"{headers[name]}, {value}")
        elif len(headers) < _MAX_HEADERS:
            headers[name] = value
    return headers


def _page_cause(headers: dict[str, str]) -> str:
    """A form post or a link can carry no header, so the browser script leaves its `traceparent` in a cookie."""
    found = _CAUSE_COOKIE.search(headers["cookie"]) if "crumbs_traceparent" in headers.get("cookie", "") else None
    return found[1] if found and headers.get("sec-fetch-mode", "navigate") == "navigate" else ""


class Body:
    """The first bytes of a body that passes by, and its size. The helper decodes them."""

    __slots__ = ("size", "start")

    def __init__(self) -> None:
        self.start = b""
        self.size = 0

    def add(self, chunk: Any) -> None:
        """Take note of a chunk. What is not bytes is ignored."""
        if isinstance(chunk, (bytes, bytearray, memoryview)):
            room = (MAX_JSON if (self.start[:1] or chunk[:1]) in (b"{", b"[") else MAX_BODY) - self.size
            if room > 0:
                self.start += bytes(chunk[:room])
            self.size += len(chunk)

    def store(self, data: dict[str, Any], side: str) -> None:
        """Put it in an event's data; `side` is `request` or `response`."""
        if self.size:
            start = self.start if self.size <= MAX_JSON else self.start[:MAX_BODY]
            data[f"{side}_body"], data[f"{side}_size"] = start, self.size


class Request:
    """A request that is being served."""

    def __init__(self, method: str, path: str, query: str, headers: dict[str, str]) -> None:
        self.request_body = Body()
        self.response_body = Body()
        method, path = plain_text(method), plain_text(path)
        data = {"method": method, "url": f"{path}?{plain_text(query)}" if query else path, "request_headers": headers}
        cid, parent = parse_traceparent(headers.get("traceparent") or _page_cause(headers)) or (None, None)
        outer = active.get(None)
        # A test client calls the application directly. But a server may leak one request's context into the next.
        if cid is None and outer and not outer.finished and outer.root.event["kind"] != "http.server":
            cid, parent = outer.cid, outer.id
        self.step = Step("http.server", f"{method} {path}", data, cid or new_bundle_id(), parent=parent)
        self.mount = ""
        """The pattern under which the router that is now at work is mounted."""
        self._watch = code_watch.begin(self.step, f"{method} {path}")

    def set_route(self, route: str) -> None:
        """Name the request after the pattern that matched it."""
        data = self.step.data
        data["route"] = plain_text(str.__str__(route))
        self.step.event["name"] = f"{data['method']} {data['route']}"

    def respond(self, status_code: int, headers: Iterable[tuple[Any, Any]]) -> None:
        """Note the start of the reply."""
        self.step.data.update(status_code=int(status_code), response_headers=header_dict(headers))

    def finish(self, error: BaseException | None = None) -> None:
        """End the request, which an exception may have cut short. A 4xx reply is the client's failure, not ours."""
        data = self.step.data
        if self._watch:
            self._watch.end()
            self._watch = None
        else:
            _note_settings(self.step)
        self.request_body.store(data, "request")
        self.response_body.store(data, "response")
        if isinstance(error, Exception):
            data.setdefault("status_code", 500)  # what the server answers in the application's place
        if isinstance(error, Exception) or data.get("status_code", 0) >= 500:
            self.step.finish("error")
        elif error is not None:
            data["error"] = f"ended by {type(error).__name__}"
            self.step.finish("error" if isinstance(error, SystemExit) else "unknown")
        else:
            self.step.finish("ok" if "status_code" in data else "unknown")
