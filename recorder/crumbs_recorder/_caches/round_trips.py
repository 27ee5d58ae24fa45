"""Records one call to a cache. A run that makes very many has the later ones only counted."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._databases.origin import HOUSEKEEPING, origin
from crumbs_recorder._shared import real
from crumbs_recorder._transport import process

_MAX_IN_FULL = 500
_SECONDS_OUTSIDE_RUNS = 60


class Beneath:
    """What a library's cache did in Redis and with its keys during one call. It becomes part of that call's event."""

    def __init__(self) -> None:
        self.store = ""
        self.error = ""
        self.commands: list[tuple[Any, Any]] = []
        """The arguments and the reply of each."""
        self.full_keys: dict[Any, Any] = {}


beneath: ContextVar[Beneath | None] = ContextVar("crumbs_cache_call", default=None)


class _Tally:
    """The calls of one run, or of a minute outside any run. Reads and writes are counted apart."""

    def __init__(self, root: Span | None) -> None:
        self._root = root
        self.began = real.monotonic()
        self._calls = [0, 0]
        self._folded = 0

    def admit(self, is_read: bool) -> bool:
        self._calls[is_read] += 1
        if self._calls[is_read] <= _MAX_IN_FULL:
            return True
        self._folded += 1
        if self._root:
            self._root.held.add(self)
        return False

    def release(self) -> None:
        """See `Span.held`."""
        folded, self._folded = self._folded, 0
        if folded:
            emit("cache", "further calls", {"operation": "other", "folded": folded}, self._root, status="ok")


_outside_runs = _Tally(None)
process.before_flush.append(lambda: _outside_runs.release())


def admit(*, is_read: bool) -> bool:
    """Count a call that went well, and say whether it is to be recorded."""
    global _outside_runs
    span = current()
    if span and not span.root.finished:
        notes = vars(span.root)
        tally: _Tally = notes.get("cache_tally") or notes.setdefault("cache_tally", _Tally(span.root))
        return tally.admit(is_read)
    if real.monotonic() - _outside_runs.began > _SECONDS_OUTSIDE_RUNS:
        _outside_runs.release()
        _outside_runs = _Tally(None)
    return _outside_runs.admit(is_read)


def record(began: float, data: dict[str, Any], **fields: Any) -> None:
    """Queue the event of a call that began at a time of the monotonic clock, and has just ended."""
    seconds = real.monotonic() - began
    line = origin()
    if line and line != HOUSEKEEPING:
        data["caller"] = line
    emit("cache", "", data, ts=real.now() - seconds, duration_ms=seconds * 1000, **fields)
