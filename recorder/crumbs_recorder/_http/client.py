"""A request that the application sends. Its reply is copied as the application reads it, and never read ahead."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, MutableMapping
from typing import Any
from urllib.parse import urlsplit

from crumbs_recorder._core import tracing
from crumbs_recorder._core.frames import caller
from crumbs_recorder._core.spans import current
from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._http.server import Body, skip_http_client
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.http import header_dict
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import plain_text
from crumbs_recorder._transport import process

_TRACE_ID = re.compile(r"[0-9a-f]{32}").fullmatch
_LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d{1,3}){3}|::1").fullmatch
_OTLP_PATHS = ("/v1/traces", "/v1/logs", "/v1/metrics")
_MAX_UNREAD = 100

_unread: set[OutgoingRequest] = set()
"""Calls whose reply has begun, and which the application may never read to its end."""


@guarded
def begin_call(method: str, url: Any, headers: Iterable[tuple[Any, Any]], body: Any) -> OutgoingRequest | None:
    """Start recording a request, unless it exports telemetry or another integration records it."""
    if skip_http_client.get():
        return None
    url, named = str(url), header_dict(headers)
    telemetry = "otlp" in named.get("user-agent", "").lower() or "protobuf" in named.get("content-type", "")
    if telemetry and urlsplit(url).path.endswith(_OTLP_PATHS):
        return None
    return OutgoingRequest(plain_text(str.__str__(method)), url, named, body)


class OutgoingRequest:
    """Ends with its reply's last byte, when the reply is closed, or at the latest with the work that made it."""

    def __init__(self, method: str, url: str, headers: dict[str, str], body: Any) -> None:
        parts = urlsplit(url)
        self._host = parts.hostname or ""
        self._authority = parts.netloc.rpartition("@")[2].lower()
        self._body = Body()
        self._outer = current()
        self._began = real.monotonic()
        data = {"method": method, "url": plain_text(url), "request_headers": headers}
        if line := caller():
            data["caller"] = line
        sent = Body(headers)
        sent.add(body.encode("utf-8", "replace") if type(body) is str else body)
        sent.store(data, "request")
        self._span = tracing.begin_span(
            "http.client", plain_text(f"{method} {parts.scheme}://{self._authority}{parts.path or '/'}"), data
        )
        tracing.announce(self._span)

    def sending(self, headers: MutableMapping[str, str]) -> _Sending:
        """A `with` block for the library's own sending. Our header is only there meanwhile, so no redirect has it."""
        return _Sending(self, headers)

    @guarded
    def _header_name(self) -> str | None:
        """The header that is to tell the server this call's ids, if any."""
        span = self._span
        # Outside any request or run, the servers' requests would all pile up in this process's bundle.
        if not self._outer or not _TRACE_ID(span.cid) or not self._is_trace_host():
            return None
        if not isinstance(span, tracing.TracedSpan):
            return None if "traceparent" in span.data["request_headers"] else "traceparent"
        if "traceparent" in span.data["request_headers"] and span.trace_id in (None, span.cid):
            return None
        if isinstance(self._outer.root, tracing.TracedSpan):
            self._outer.root.fix_ids()
        return tracing.HEADER

    def _is_trace_host(self) -> bool:
        return bool(_LOOPBACK(self._host)) or any(
            host in (self._host, self._authority) or (host.startswith("*.") and self._host.endswith(host[1:]))
            for host in settings.trace_hosts
        )

    @guarded
    def respond(self, status_code: int, headers: Iterable[tuple[Any, Any]]) -> None:
        """Note the start of the reply."""
        named = header_dict(headers)
        self._span.data.update(status_code=int(status_code), response_headers=named)
        self._body = Body(named)
        self._span.stop_clock()
        _unread.add(self)
        if self._outer:
            self._outer.root.held.add(self)
        if len(_unread) > _MAX_UNREAD:
            min(list(_unread), key=lambda call: call._began).release()

    @guarded
    def read(self, chunk: Any) -> None:
        """Note a part of the reply that the application has read."""
        if not self._span.finished:
            self._body.add(chunk.encode("utf-8", "replace") if type(chunk) is str else chunk)
            self._span.event["duration_ms"] = (real.monotonic() - self._began) * 1000

    @guarded
    def finish(self, error: BaseException | None = None) -> None:
        """End the call. A 4xx reply is an answer, which the application may well expect."""
        _unread.discard(self)
        if self._outer:
            self._outer.root.held.discard(self)
        if self._span.finished:
            return
        data = self._span.data
        self._body.store(data, "response")
        status = "error" if data.get("status_code", 0) >= 500 else "ok"
        if error is not None and not isinstance(error, GeneratorExit):
            self._span.event.pop("duration_ms", None)
            data["error"] = error_text(error)
            status = "error" if isinstance(error, Exception) else "unknown"
        self._span.finish(status)

    def release(self) -> None:
        """See `Span.held`."""
        self.finish()

    def passing(self, chunks: Iterable[Any]) -> Iterator[Any]:
        """The chunks of the reply, noted as they are taken."""
        try:
            for chunk in chunks:
                self.read(chunk)
                yield chunk
        except BaseException as error:
            self.finish(error)
            raise
        self.finish()


class _Sending:
    """A class, because `contextmanager` writes to the exceptions that pass through it, which a frozen one refuses."""

    def __init__(self, call: OutgoingRequest, headers: MutableMapping[str, str]) -> None:
        self._call = call
        self._headers = headers
        self._name: str | None = None

    @guarded
    def __enter__(self) -> None:
        span = self._call._span
        self._name = self._call._header_name()
        self._add_header()
        if isinstance(span, tracing.TracedSpan):
            span.on_otel_span = self._yield_to_otel_span
            tracing.sending.set(span)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with guarded:
            if isinstance(span := self._call._span, tracing.TracedSpan):
                span.on_otel_span = None
                tracing.sending.set(None)
            self._remove_header()
        if error is not None:
            self._call.finish(error)

    def _yield_to_otel_span(self) -> None:
        """The program's tracing is about to add its own header, which is enough if it names our bundle."""
        span: Any = self._call._span
        if span.trace_id == span.cid:
            self._remove_header()
        else:
            self._add_header()

    def _add_header(self) -> None:
        if self._name:
            self._headers[self._name] = f"00-{self._call._span.cid}-{self._call._span.id}-01"

    def _remove_header(self) -> None:
        if self._name:
            self._headers.pop(self._name, None)


def _release_unread() -> None:
    for call in list(_unread):
        call.release()


process.before_flush.append(_release_unread)
