"""Ids: which strings may name a bundle, what becomes of the others, and how new ones are made.

New ids come from our own generator, because the application may have seeded `random` or may rely on its state.
"""

from __future__ import annotations

import _random
import os
import re

from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings

_VALID = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com[0-9]|lpt[0-9]")
_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(-.*)?")


def is_id_prefix(text: str) -> bool:
    """Whether a bundle's id can start with this text."""
    return _VALID.fullmatch(text) is not None


def is_bundle_id(text: str) -> bool:
    """Whether this text can be a bundle's file name as it stands."""
    return _VALID.fullmatch(text) is not None and (len(text) > 4 or _WINDOWS_DEVICE.fullmatch(text) is None)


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


def _new_generator() -> _random.Random:
    """Return a generator that the system has seeded. In Python 3.9, every new one begins with the same numbers."""
    generator = _random.Random()
    generator.seed()
    return generator


_generator = _new_generator()
_process_bundle = (0, "")


def new_event_id() -> str:
    """An id that can also serve as a W3C span id."""
    return f"{_generator.getrandbits(64):016x}"


def new_bundle_id() -> str:
    """An id that can also serve as a W3C trace id."""
    return f"{_generator.getrandbits(128):032x}"


def process_bundle() -> str:
    """The bundle for events that belong to no request or run: `$CRUMBS_BUNDLE`, else one per process and hour."""
    global _process_bundle
    hour = int(real.now() // 3600)
    if _process_bundle[0] != hour:
        _process_bundle = (hour, settings.environment.get("CRUMBS_BUNDLE") or new_bundle_id())
    return _process_bundle[1]


def _reset_after_fork() -> None:
    global _generator, _process_bundle
    _generator, _process_bundle = _new_generator(), (0, "")


os.register_at_fork(after_in_child=_reset_after_fork)
