"""How much of an HTTP message is kept, whether it is recorded or imported."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from crumbs_recorder._shared.snapshot import VALUES, plain_text

MAX_BODY = 16_384
MAX_JSON = 262_144
"""A JSON body up to this size goes to the helper whole. The helper cuts it, and can still give each list's length."""
_MAX_HEADERS = 100
_MAX_TEXT = VALUES.text
_decode, _lower, _exact = bytes.decode, str.lower, str.__str__


def header_dict(pairs: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    """Headers, given as text or bytes, by their names in lower case."""
    if (type(pairs) is list or type(pairs) is tuple) and (usual := _usual_headers(pairs)) is not None:
        return usual
    headers: dict[str, str] = {}
    for name, value in pairs:
        name = (name.decode("latin-1") if isinstance(name, bytes) else plain_text(str(name))).lower()
        value = plain_text(value.decode("latin-1") if isinstance(value, bytes) else str.__str__(str(value)))
        if name in headers:
            headers[name] = plain_text(f"{headers[name]}, {value}")
        elif len(headers) < _MAX_HEADERS:
            headers[name] = value
    return headers


def _usual_headers(pairs: Sequence[tuple[Any, Any]]) -> dict[str, str] | None:
    """The same in a third of the time, or None if any header repeats, is long, or needs converting."""
    try:
        if pairs and type(pairs[0][0]) is bytes:
            headers = {_decode(name, "latin-1").lower(): _decode(value, "latin-1") for name, value in pairs}
        else:
            headers = {_lower(name): _exact(value) for name, value in pairs}
    except (TypeError, LookupError):
        return None
    text = "".join([*headers, *headers.values()])
    return headers if len(pairs) == len(headers) <= _MAX_HEADERS and len(text) <= _MAX_TEXT and text.isascii() else None
