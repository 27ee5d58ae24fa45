"""How much of an HTTP message is kept, whether it is recorded or imported."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from crumbs_recorder._shared.snapshot import plain_text

MAX_BODY = 16_384
MAX_JSON = 262_144
"""A JSON body up to this size goes to the helper whole. The helper cuts it, and can still give each list's length."""
_MAX_HEADERS = 100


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
