"""Copies of what is sent to a cache or comes from it. Bytes are never decoded by anything but UTF-8."""

from __future__ import annotations

import hashlib
from itertools import islice
from typing import Any

from crumbs_recorder._shared.snapshot import plain_text, snapshot

MAX_TEXT = 64 * 1024
MAX_ITEMS = 200
_MAX_DEPTH = 4


def sha1(content: Any) -> str:
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()


def wire_value(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """An argument or a reply in the form of `recorder/spec/redis.md`."""
    kind = type(value)
    if kind is str and len(value) <= MAX_TEXT and value.isascii():
        return value
    if issubclass(kind, str):
        return _from_bytes(str.encode(value, "utf-8", "replace"))
    if issubclass(kind, (bytes, bytearray, memoryview)):
        return _from_bytes(value if kind is bytes else memoryview(value).tobytes())
    if depth and kind in (list, tuple, set):
        return [wire_value(item, depth - 1) for item in islice(value, MAX_ITEMS)]
    if depth and kind is dict:
        return {_name(field): wire_value(item, depth - 1) for field, item in islice(value.items(), MAX_ITEMS)}
    return snapshot(value) if issubclass(kind, (int, float, type(None))) else f"<{kind.__name__}>"


def _name(field: Any) -> str:
    copied = wire_value(field, 0)
    return copied["$sha1"] if type(copied) is dict else plain_text(str(copied))


def _from_bytes(content: bytes) -> Any:
    if len(content) <= MAX_TEXT:
        try:
            return content.decode()
        except UnicodeDecodeError:
            pass
    return {"$size": len(content), "$sha1": sha1(content)}
