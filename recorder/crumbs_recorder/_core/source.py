"""Lines of source files, read without `linecache` and `open`, which a test may have mocked."""

from __future__ import annotations

import functools
from importlib.util import decode_source
from stat import S_ISREG

from crumbs_recorder._shared import real

_MAX_BYTES = 8 * 2**20


def source_line(filename: str, number: int) -> str:
    """A line by its number, which starts at 1, or an empty string if it cannot be read."""
    lines = _read(filename) or _registered(filename)
    return lines[number - 1] if 0 < number <= len(lines) else ""


@functools.lru_cache(maxsize=256)
def _read(filename: str) -> list[str]:
    try:
        status = real.posix.stat(filename)
        if not S_ISREG(status.st_mode):  # reading a pipe would take the application's input
            return []
        descriptor = real.posix.open(filename, real.posix.O_RDONLY)
        try:
            return decode_source(real.posix.read(descriptor, min(status.st_size, _MAX_BYTES))).split("\n")
        finally:
            real.posix.close(descriptor)
    except (OSError, SyntaxError, ValueError):
        return []


def _registered(filename: str) -> list[str]:
    """The source that a notebook, `doctest` or a code generator has left with `linecache` under a made-up file name."""
    cache = getattr(real.modules.get("linecache"), "cache", None)
    entry = cache.get(filename) if type(cache) is dict else None
    return entry[2] if entry and len(entry) == 4 else []
