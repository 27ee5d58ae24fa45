"""Sends one request. `http.client` follows no redirect and knows no proxy, so it reaches one address and no other."""

import http.client
import time
from contextlib import closing
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.draft import Draft
from crumbs_core.parsing.bodies import decode_body
from crumbs_mcp._admin.rerun.address import Address
from crumbs_mcp._admin.rerun.request import Request
from crumbs_mcp._escaping import one_line
from crumbs_recorder._shared.http import MAX_BODY, MAX_JSON, header_dict
from crumbs_recorder._shared.ids import new_bundle_id, new_event_id

_CHUNK = 65_536


def send(request: Request, address: Address, seconds: float) -> Draft:
    """Return the reply as the draft of a new bundle. A server that is recorded adds its own events to that bundle.

    Raises `CrumbsError` if there is no connection. A reply that does not come, or not whole, is a failed one.
    """
    content_type = request.headers.get("content-type", "")
    content, content_type = request.body.encoded(content_type) if request.body else (None, content_type)
    data: dict[str, Any] = {"method": request.method}
    draft = Draft(cid=new_bundle_id(), id=new_event_id(), kind="http.client", name="", data=data, ts=time.time())
    # An application with its own tracing reads the first of these, and the recorder the second.
    trace = dict.fromkeys(("traceparent", "crumbs-traceparent"), f"00-{draft['cid']}-{draft['id']}-01")
    headers = request.headers | trace | ({"content-type": content_type} if content_type else {})
    deadline = time.monotonic() + seconds
    with closing(_connect(address, seconds)) as connection:
        try:
            encoded = {key: _header_bytes(value) for key, value in headers.items()}
            connection.request(request.method, address.prefix + request.target, content, encoded)
            _read(connection.getresponse(), data, deadline)
        except TimeoutError:
            data["error"] = f"the reply was not complete after {seconds:g} s"
        except (OSError, http.client.HTTPException) as error:
            began = "status_code" in data
            data["error"] = "the reply was cut off" if began else f"no HTTP reply came ({type(error).__name__})"
    draft["duration_ms"] = (time.monotonic() - deadline + seconds) * 1000
    draft["status"] = "error" if "error" in data or data["status_code"] >= 500 else "ok"
    return draft


def _connect(address: Address, seconds: float) -> http.client.HTTPConnection:
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    connection = kind(address.host, address.port or kind.default_port, timeout=seconds)
    try:
        connection.connect()
    except (OSError, UnicodeError) as error:
        connection.close()
        cause = one_line(getattr(error, "strerror", None) or str(error))
        raise CrumbsError(
            f"No server answers at {address.origin} ({cause}). Start it, with `crumbs run -- COMMAND` so that the "
            "rerun is recorded too, or give its address with --url."
        ) from error
    return connection


def _header_bytes(value: str) -> bytes:
    """A recorder reads a header as Latin-1."""
    try:
        return value.encode("latin-1")
    except UnicodeEncodeError:
        return value.encode("utf-8", "replace")


def _read(reply: http.client.HTTPResponse, data: dict[str, Any], deadline: float) -> None:
    """Keep as much of the body as a recorder does."""
    headers = header_dict(reply.getheaders())
    data.update(status_code=reply.status, response_headers=headers)
    start, size = b"", 0
    try:
        while chunk := reply.read1(_CHUNK):
            start, size = (start + chunk[: MAX_JSON - len(start)]), size + len(chunk)
            if time.monotonic() > deadline:
                raise TimeoutError
        if reply.length:
            raise http.client.IncompleteRead(b"")
    finally:
        reply.close()
        if size:
            kept = start if size <= MAX_JSON else start[:MAX_BODY]
            data.update(response_body=decode_body(kept, headers, size), response_size=size)
