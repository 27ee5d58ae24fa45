"""Copies the JSON of a request to a model."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import LOGGED, snapshot

_URL_KEYS = ("url", "image_url", "file_data")


def copy_request(content: bytes) -> dict[str, Any]:
    """Return a request's body without its images, audio and files, which would fill the queue and are never stored."""
    request = real.json_loads(content, object_hook=drop_media)
    return mapping(snapshot(request, LOGGED) if len(content) > LOGGED.total else request)


def drop_media(part: dict[str, Any]) -> dict[str, Any]:
    """Empty the base64 content of one part of a message, and return the part."""
    if "data" in part and (part.get("type") == "base64" or part.get("format") in ("wav", "mp3")):
        part["data"] = ""
    for key in _URL_KEYS:
        url = part.get(key)
        if type(url) is str and url.startswith("data:"):
            start, marker, _ = url.partition(";base64,")
            part[key] = start + marker
    return part


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
