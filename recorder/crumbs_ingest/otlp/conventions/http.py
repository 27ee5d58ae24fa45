"""Requests, under the names from before and after the HTTP conventions became stable."""

import re
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_ingest.otlp.attributes import take, take_integer, take_prefixed
from crumbs_ingest.otlp.spans import OtlpSpan

RANK = 30
"""Calls to models and databases often carry HTTP attributes too."""
SIGNS = frozenset(("http.request.method", "http.method"))

_ORIGIN = re.compile(r"\w+://[^/?#]*")
_USER = re.compile(r"(?<=://)[^/]*@")
_DETAILS = ("http.request.", "http.response.", "http.request_", "http.response_")
_SIZES = {
    "request": ("http.request.body.size", "http.request_content_length"),
    "response": ("http.response.body.size", "http.response_content_length"),
}


def convert(span: OtlpSpan, draft: Draft) -> list[Draft] | None:
    attributes = span.attributes
    # A framework's inner spans repeat the request's attributes.
    if span.kind not in ("server", "client") and span.parent:
        return None
    data = draft["data"]
    method = data["method"] = str(
        take(attributes, "http.request.method_original", "http.request.method", "http.method")
    )
    code = take_integer(attributes, "http.response.status_code", "http.status_code")
    if code:
        data["status_code"] = code
        if code >= 500:
            draft["status"] = "error"
        if attributes.get("error.type") == str(code):
            del attributes["error.type"]
    url = take(attributes, "url.full", "http.url")
    target = take(attributes, "url.path", "http.target")
    if query := take(attributes, "url.query"):
        target = f"{str(target or '').partition('?')[0]}?{str(query).removeprefix('?')}"
    if span.kind == "client":
        draft["kind"] = "http.client"
        url = str(url or _origin(attributes) + str(target or ""))
        place = _USER.sub("", url.partition("?")[0])
    else:
        draft["kind"] = "http.server"
        if not target or (url and "?" not in str(target)):
            target = _ORIGIN.sub("", str(url or ""), count=1)
        url = str(target)
        place = url.partition("?")[0]
        if route := take(attributes, "http.route"):
            place = data["route"] = str(route)
    if url:
        data["url"] = url
    draft["name"] = f"{method} {place}" if place else span.name or method
    for name in attributes:
        if name.startswith(_DETAILS):
            _take_details(attributes, data)
            break
    return [draft]


def _origin(attributes: dict[str, Any]) -> str:
    host = attributes.get("server.address") or attributes.get("http.host") or attributes.get("net.peer.name")
    port = attributes.get("server.port") or attributes.get("net.peer.port")
    scheme = attributes.get("url.scheme") or attributes.get("http.scheme") or "http"
    return f"{scheme}://{host}" + (f":{port}" if port and ":" not in str(host) else "") if host else ""


def _take_details(attributes: dict[str, Any], data: dict[str, Any]) -> None:
    for side, sizes in _SIZES.items():
        if headers := take_prefixed(attributes, f"http.{side}.header."):
            data[f"{side}_headers"] = {
                name.lower().replace("_", "-"): ", ".join(map(str, value)) if isinstance(value, list) else str(value)
                for name, value in headers.items()
            }
        if size := take_integer(attributes, *sizes):
            data[f"{side}_size"] = size
        if body := take(attributes, f"http.{side}.body"):
            data[f"{side}_body"] = body
