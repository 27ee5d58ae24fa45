"""The few lines that the recorder may print on the application's stderr."""

from __future__ import annotations

from contextlib import suppress

from crumbs_recorder._shared import real

_MAX_WARNINGS = 3
_warned: set[str] = set()


def warn_once(message: str) -> None:
    """Say why events are not being recorded. Otherwise the user would find out only when they are needed."""
    if message not in _warned and len(_warned) < _MAX_WARNINGS:
        _warned.add(message)
        with suppress(OSError):
            real.posix.write(2, f"crumbs: {message}\n".encode("utf-8", "replace"))
