"""Correlation ids: which strings may name a bundle, and what becomes of the others."""

from __future__ import annotations

import re

_VALID = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com[0-9]|lpt[0-9]")
_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(-.*)?")


def is_id_prefix(text: str) -> bool:
    """Whether a bundle's id can start with this text."""
    return _VALID.fullmatch(text) is not None


def is_bundle_id(text: str) -> bool:
    """Whether this text can be a bundle's file name as it stands."""
    return is_id_prefix(text) and _WINDOWS_DEVICE.fullmatch(text) is None


def digest_id(text: str) -> str:
    """A valid id that is derived from any text."""
    import hashlib  # loads OpenSSL, which most applications never need for this

    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def bundle_id(text: str) -> str:
    """The id of the bundle for any correlation id: itself if it is valid, else its digest."""
    return text if is_bundle_id(text) else digest_id(text)


def parse_traceparent(value: str) -> tuple[str, str] | None:
    """The trace id and the parent's span id in a W3C `traceparent`, or None if it is not one."""
    match = _TRACEPARENT.fullmatch(value.strip().lower())
    return (match[1], match[2]) if match else None
