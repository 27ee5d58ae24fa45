"""Counts the events that could not be stored, and describes them as `gap` events."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_event_id, process_bundle
from crumbs_recorder._shared.settings import settings

_MAX_GAPS = 100_000


class Losses:
    """The losses that are not reported yet, by bundle and reason. It is false if there are none."""

    def __init__(self) -> None:
        self.since_flush = False
        """Whether anything was lost since the last flush, reported or not."""
        self._counts: dict[tuple[str, str], int] = {}

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add(self, cid: str, reason: str, count: int = 1) -> None:
        """Count lost events. When too many bundles have gaps, further ones are counted in the process's bundle."""
        if len(self._counts) >= _MAX_GAPS and (cid, reason) not in self._counts:
            cid = process_bundle()
        self._counts[cid, reason] = self._counts.get((cid, reason), 0) + count
        self.since_flush = True

    def take(self) -> list[tuple[dict[str, Any], int]]:
        """Return a `gap` event for each bundle and reason, with the number of events that it stands for."""
        counts, self._counts = self._counts, {}
        return [(_gap(cid, reason, count), count) for (cid, reason), count in list(counts.items())]


def _gap(cid: str, reason: str, count: int) -> dict[str, Any]:
    return {
        "cid": cid,
        "id": new_event_id(),
        "ts": real.now(),
        "kind": "gap",
        "name": "events lost",
        "service": settings.service,
        "data": {"reason": reason, "lost": count},
    }
