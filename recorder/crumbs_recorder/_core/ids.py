"""New ids. They come from our own generator: the application may have seeded `random`, or may rely on its state."""

from __future__ import annotations

import _random
import os

from crumbs_recorder._core import real
from crumbs_recorder._core.settings import settings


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


def _start_afresh() -> None:
    global _generator, _process_bundle
    _generator, _process_bundle = _new_generator(), (0, "")


os.register_at_fork(after_in_child=_start_afresh)
