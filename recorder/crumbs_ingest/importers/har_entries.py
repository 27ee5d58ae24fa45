"""An entry of an HTTP archive as events. Playwright's traces hold such entries too."""

import base64
from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft, Status
from crumbs_core.parsing.bodies import decode_body
from crumbs_core.parsing.loose_values import moment, number, text
from crumbs_recorder._shared.http import MAX_BODY, header_dict

_MAX_URL = 4000
_GIVEN_UP = ("ERR_ABORTED", "NS_BINDING_ABORTED", "ERR_BLOCKED_BY_CLIENT", "cancelled")


def entry_drafts(entry: dict[str, Any], cid: str, event_id: str, parent: str) -> Iterator[Draft]:
    """The request, and the messages of a WebSocket. Raises KeyError or TypeError for an entry without a request."""
    request, response = entry["request"], entry.get("response") or {}
    method, url = request["method"], text(request["url"], _MAX_URL)
    if url.startswith("data:"):
        url = url.partition(",")[0] + ",…"
    data: dict[str, Any] = {"method": method, "url": url}
    _side(data, "request", request, _posted(request.get("postData") or {}))
    code = int(number(response.get("status")) or 0)
    if code > 0:
        data["status_code"] = code
    _side(data, "response", response, response.get("content") or {})
    error = text(response.get("_error") or response.get("_failureText") or entry.get("_error"))
    if error or code <= 0:
        data["error"] = error or "no reply"
    timings = {phase: took for phase, took in (entry.get("timings") or {}).items() if (number(took) or 0) > 0}
    attributes = {"type": entry.get("_resourceType"), "timings_ms": timings, "server": entry.get("serverIPAddress")}
    data["attributes"] = {key: value for key, value in attributes.items() if value}
    took = number(entry.get("time"))
    yield {
        "cid": cid,
        "id": event_id,
        "kind": "http.client",
        "name": f"{method} {url.partition('?')[0].partition('#')[0]}",
        "data": data,
        "parent": parent,
        "status": _status(code, error, url),
        "ts": moment(entry.get("startedDateTime")),
        "duration_ms": took if took is not None and took >= 0 else None,
    }
    for place, message in enumerate(entry.get("_webSocketMessages") or []):
        body = text(message.get("data"), MAX_BODY) if message.get("opcode") != 2 else "<binary data>"
        yield {
            "cid": cid,
            "id": f"{event_id}-{place}",
            "kind": "log",
            "name": "websocket " + ("sent" if message.get("type") == "send" else "received"),
            "data": {"message": body},
            "parent": event_id,
            "ts": number(message.get("time")),
        }


def _status(code: int, error: str, url: str) -> Status:
    """For the one who asked, a 4xx is a failure too, except for the icon that browsers ask for by themselves."""
    if code >= 400:
        return "unknown" if url.endswith("/favicon.ico") else "error"
    if error:
        return "unknown" if any(word in error for word in _GIVEN_UP) else "error"
    return "ok" if code > 0 else "unknown"


def _posted(posted: dict[str, Any]) -> dict[str, Any]:
    """A form's fields are preferred to its text, in which redaction would not see their names."""
    fields = posted.get("params")
    if fields and (not posted.get("text") or text(posted.get("mimeType")).startswith("multipart/")):
        return {"fields": {field.get("name"): field.get("fileName") or text(field.get("value")) for field in fields}}
    return posted


def _side(data: dict[str, Any], side: str, message: dict[str, Any], content: dict[str, Any]) -> None:
    headers = header_dict((header["name"], header.get("value", "")) for header in message.get("headers") or [])
    if headers:
        data[f"{side}_headers"] = headers
    if "fields" in content:
        data[f"{side}_body"] = content["fields"]
    elif raw := _bytes(content):
        size = max(len(raw), content.get("_cut_from", 0))
        data[f"{side}_body"] = decode_body(raw, {"content-type": text(content.get("mimeType"))} | headers, size)
        data[f"{side}_size"] = size
    elif (stated := number(content.get("size")) or 0) > 0:
        data[f"{side}_size"] = int(stated)


def _bytes(content: dict[str, Any]) -> bytes:
    body = content.get("text") or b""
    if isinstance(body, bytes):
        return body
    if content.get("encoding") == "base64":
        try:
            return base64.b64decode(body)
        except ValueError:
            pass
    return str(body).encode("utf-8", "replace")
