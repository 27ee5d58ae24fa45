"""Keeps a page's recording in memory until it is known whether the form post that left the page has failed."""

import threading
import time
from contextlib import closing, suppress

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.draft import Draft
from crumbs_core.storage.interface import Store
from crumbs_ingest.receiver.sink import Sink

_MAX_HELD = 8
_WAITS_SECONDS = (0.5, 0.5, 1, 1, 2, 5, 10, 15, 30)


class HeldRecordings:
    """The request is recorded by another process, so only the store can tell how it ended."""

    def __init__(self, store: Store, sink: Sink) -> None:
        self._store, self._sink = store, sink
        self._held: dict[str, Draft] = {}
        """By the id of its bundle, the oldest first."""
        self._lock = threading.Lock()

    def hold(self, draft: Draft) -> None:
        """Store an event if its bundle fails within about a minute. Of many, the oldest are given up."""
        with self._lock:
            is_new = draft["cid"] not in self._held
            self._held[draft["cid"]] = draft
            if len(self._held) > _MAX_HELD:
                del self._held[next(iter(self._held))]
        if is_new:
            threading.Thread(target=self._wait, args=(draft["cid"],), name="crumbs-held", daemon=True).start()

    def _wait(self, cid: str) -> None:
        with suppress(CrumbsError):
            for seconds in _WAITS_SECONDS:
                time.sleep(seconds)
                if not (draft := self._held.get(cid)):
                    return
                if self._has_failed(cid):
                    self._sink.write([draft])
                    break
        with self._lock:
            self._held.pop(cid, None)

    def _has_failed(self, cid: str) -> bool:
        with closing(self._store.reader()) as reader:
            bundle = reader.load([cid]).get(cid)
        return isinstance(bundle, Bundle) and bundle.overview.status == "failed"
