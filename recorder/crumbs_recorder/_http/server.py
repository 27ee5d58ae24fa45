"""What every HTTP integration records alike: headers, capped bodies, and the span of a served request."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._core import sensitive, tracing
from crumbs_recorder._core.spans import Span, active
from crumbs_recorder._execution import runs
from crumbs_recorder._http.disconnects import ClientSocket
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import pauses, real
from crumbs_recorder._shared.http import MAX_BODY, MAX_JSON, header_dict
from crumbs_recorder._shared.ids import new_bundle_id, parse_traceparent
from crumbs_recorder._shared.snapshot import plain_text
from crumbs_recorder._transport import process

REQUEST_KEY = "crumbs.request"
"""The key of the `Request` in a WSGI environ or an ASGI scope, by which nested layers record a request once."""
WEBSOCKET = "WEBSOCKET"
"""Stands as the method of a WebSocket connection."""
skip_http_client: ContextVar[bool] = ContextVar("crumbs_quiet", default=False)
"""Set while an integration records a call itself, so that the request beneath it is no `http.client` as well."""
_CAUSE_COOKIE = re.compile(r"(?:^|; ?)crumbs_(traceparent|request)=([0-9a-f-]{55})")
_CAUSE_HEADERS = frozenset((tracing.HEADER, "traceparent", "cookie"))
_MAX_SERVED = 1000
_served: set[str] = set()
"""The names of the requests that this process has served."""


def expect_requests() -> None:
    """Start the helper now, so that it is ready when the first request fails. Tests need no such haste."""
    if "_pytest" not in real.modules:
        process.event_queue().start_helper()


def _cause(headers: dict[str, str]) -> tuple[str, str] | None:
    """The bundle and the event that caused a request. Where a page can send no header, its script sets a cookie."""
    if header := headers.get(tracing.HEADER) or headers.get("traceparent"):
        return parse_traceparent(header)
    cookies = headers.get("cookie", "")
    if "crumbs_" not in cookies:
        return None
    found = dict(reversed(_CAUSE_COOKIE.findall(cookies)))  # of equal names, the one with the longest path is first
    navigates = headers.get("sec-fetch-mode", "navigate") == "navigate"
    return parse_traceparent((navigates and found.get("traceparent")) or found.get("request", ""))


class Body:
    """The first bytes of a body that passes by, and its size. The helper decodes them."""

    __slots__ = ("compressed", "size", "start")

    def __init__(self, headers: dict[str, str] | None = None) -> None:
        self.compressed = "content-encoding" in (headers or ())
        self.start = b""
        self.size = 0

    def add(self, chunk: Any) -> None:
        """Take note of a chunk. What is not bytes is ignored."""
        if not self.size and type(chunk) is bytes and len(chunk) <= MAX_BODY:
            self.start, self.size = chunk, len(chunk)
        elif isinstance(chunk, (bytes, bytearray, memoryview)):
            may_be_json = self.compressed or (self.start[:1] or chunk[:1]) in (b"{", b"[")
            room = (MAX_JSON if may_be_json else MAX_BODY) - self.size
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

    client: ClientSocket | None = None
    """The connection of a WSGI server, if that gives it."""
    has_whole_reply = False
    """Whether a WSGI application has given all of its body."""

    def __init__(self, method: str, path: str, query: str, headers: dict[str, str]) -> None:
        self.request_body = Body(headers)
        self.response_body = Body()
        method, path = plain_text(method), plain_text(path)
        data = {"method": method, "url": f"{path}?{plain_text(query)}" if query else path, "request_headers": headers}
        cid = parent = None
        if not _CAUSE_HEADERS.isdisjoint(headers):
            cid, parent = _cause(headers) or (None, None)
            headers.pop(tracing.HEADER, None)
        outer = active.get(None)
        # A test client calls the application directly. But a server may leak one request's context into the next.
        if cid is None and outer and not outer.finished and outer.root.event["kind"] != "http.server":
            cid, parent = outer.cid, outer.id
        name, cid = f"{method} {path}", cid or new_bundle_id()
        if parent or tracing.on_begin:
            self.span = tracing.begin_span("http.server", name, data, cid, parent=parent)
        else:
            self.span = Span("http.server", name, data, cid)
        self.mount = ""
        """The pattern under which the router that is now at work is mounted."""
        self.failed = False
        self.is_websocket = method == WEBSOCKET or headers.get("upgrade", "").lower() == "websocket"
        self._test = outer.root if outer and outer.root.event["kind"] == "test" else None
        if self._test:
            self._test.held.add(self)
        if tracing.on_begin:
            tracing.announce(self.span)
        runs.trace(self.span)

    def __reduce__(self) -> tuple[Any, ...]:
        """An application may copy or pickle its environ or scope, which holds this object."""
        return bool, ()

    def read(self, chunk: Any, last: bool = False) -> None:
        """Note a part of the body. The whole goes with the `start` event, so the helper learns its secrets early."""
        self.request_body.add(chunk)
        if last or str(self.request_body.size) == self.span.data["request_headers"].get("content-length"):
            self.request_body.store(self.span.data, "request")

    def set_route(self, route: str) -> None:
        """Name the request after the pattern that matched it."""
        data = self.span.data
        data["route"] = plain_text(str.__str__(route))
        self.span.event["name"] = f"{data['method']} {data['route']}"

    def respond(self, status_code: int, headers: Iterable[tuple[Any, Any]]) -> None:
        """Note the start of the reply."""
        named = header_dict(headers)
        data = self.span.data
        data["status_code"], data["response_headers"] = int(status_code), named
        self.response_body.compressed = "content-encoding" in named

    def has_sent_all(self) -> bool:
        """Whether a client can tell that the reply is whole, and may leave, before the application says so."""
        data = self.span.data
        if "status_code" not in data:
            return False
        length = data["response_headers"].get("content-length")
        return data["method"] == "HEAD" or data["status_code"] in (204, 304) or length == str(self.response_body.size)

    def mark_parameters(self, names: Iterable[str]) -> None:
        """Have the helper mask these fields of the body. No names at all stand for every field."""
        before, marked = self.span.data.get("sensitive_parameters"), set(map(str, names))
        self.span.data["sensitive_parameters"] = sorted(marked.union(before or ())) if marked and before != [] else []
        sensitive.declare_fields(marked, self.span)

    def note_disconnect(self) -> None:
        """The client has left too early."""
        if not self.span.finished:
            self.span.data["disconnected"] = True

    @guarded
    def release(self) -> None:
        """The test that made this request has ended. It may have kept the reply without reading or closing it."""
        if self.span.was_left and "status_code" in self.span.data:
            self.finish()

    def note_cut_off(self) -> None:
        """The application will send no more. That is a failure if the client still waits for a part of the reply."""
        data = self.span.data
        if "status_code" in data and not ("disconnected" in data or self.is_websocket or self.has_sent_all()):
            data["cut_off"] = self.failed = True
            data.setdefault("error", f"the reply was cut off after {self.response_body.size} bytes")

    def lacks_promised_bytes(self) -> bool:
        """Whether the body so far is shorter than its `Content-Length`. An empty one may be left to a proxy."""
        length = self.span.data.get("response_headers", {}).get("content-length", "")
        return bool(length.isdecimal() and 0 < self.response_body.size < int(length))

    def _note_first(self) -> None:
        if len(_served) < _MAX_SERVED:
            self.span.stop_clock()
            if self.span.event["duration_ms"] >= pauses.LONG_MS:
                self.span.data["first_of"] = "route" if _served else "process"
            _served.add(self.span.event["name"])

    def finish(self, error: BaseException | None = None) -> None:
        """End the request, which an exception may have cut short. A 4xx reply is the client's failure, not ours."""
        if self.span.finished:
            return
        if self._test:
            self._test.held.discard(self)
        data = self.span.data
        self.request_body.store(data, "request")
        self.response_body.store(data, "response")
        if isinstance(error, Exception) and "disconnected" not in data:
            data.setdefault("status_code", 500)  # what the server answers in the application's place
        if self.span.event["name"] not in _served:
            self._note_first()
        if "disconnected" in data:
            early = "abnormally" if self.is_websocket else "before the reply was complete"
            data.setdefault("error", f"the client disconnected {early}")
        if isinstance(error, Exception) or self.failed or data.get("status_code", 0) >= 500:
            self.span.finish("error")
        elif error is not None:
            data.setdefault("error", f"ended by {type(error).__name__}")
            self.span.finish("error" if isinstance(error, SystemExit) else "unknown")
        else:
            self.span.finish("ok" if "status_code" in data and "disconnected" not in data else "unknown")
