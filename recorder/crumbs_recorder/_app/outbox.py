"""The bounded queue between the application's threads and the helper.

Adding takes no lock and makes no system call, so it is safe in a signal handler or a finalizer, and it never gives
the GIL away. A thread hands the queue over in batches, and ends soon after the last one.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would spend 100 µs on enums for each thread
import marshal
from collections import deque
from contextlib import suppress
from typing import Protocol

from crumbs_recorder._app import real
from crumbs_recorder._app.courier import Batch, Courier
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.ids import new_event_id, process_bundle
from crumbs_recorder._app.settings import settings

MAX_EVENTS = 200_000
MAX_BYTES = 64 * 2**20
PATIENCE = 0.1
"""Work that ends within this many seconds is stored as one event, with no `start` before it."""
_LINGER = 0.02
_DOZE = 0.25
_BATCH_EVENTS = 1000
_BUNDLES_WITH_GAPS = 1000


class Pending(Protocol):
    """Work that was queued when it began, so that it stands before what it caused."""

    def take(self, begun_before: float) -> bytes | None:
        """Its event as it is now; empty if that was taken already; None to wait, as it is open and has just begun."""


class Outbox:
    """One per process; a forked child gets a new one."""

    def __init__(self) -> None:
        self.exiting = False
        """No thread can be relied on any more, so each event is handed over as it comes."""
        self._queue: deque[tuple[str, bytes | Pending]] = deque()
        self._queued_bytes = 0
        self._lost: dict[tuple[str, str], int] = {}
        self._lost_since_flush = False
        self._courier = Courier()
        self._last_batch = 0.0
        self._dozing = False
        self._hurried = False
        self._running = real.Lock()
        self._pumping = real.Lock()
        self._alarm = real.Lock()
        self._alarm.acquire()

    def put(self, cid: str, item: bytes | Pending, size: int) -> bool:
        """Queue an event, or count it as lost if the queue is full."""
        if len(self._queue) >= MAX_EVENTS or self._queued_bytes + self._courier.held_bytes > MAX_BYTES:
            if size:  # work that has only begun gets another chance when it ends
                self._lose(cid, "the queue was full", 1)
            return False
        self._queued_bytes += size
        self._queue.append((cid, item))
        if self.exiting:
            self.exiting = self.flush(1.0)
        elif self._running.acquire(False):
            try:
                real.thread.start_new_thread(self._run, ())
            except RuntimeError:  # no thread to be had; the next event or flush tries again
                self._running.release()
        elif size and self._dozing:
            self._wake()
        return True

    def hurry(self, failed: bool) -> None:
        """Hand over now, unless all is well and traffic is such that batching pays."""
        if failed or real.monotonic() - self._last_batch > _LINGER:
            self._hurried = True
            self._wake()

    def start_helper(self) -> None:
        """Have the helper ready before the first event, by sending it an empty one."""
        self.put("", marshal.dumps(None), 0)

    def flush(self, timeout: float) -> bool:
        """Wait until all that is queued now is in its files. False if that takes too long, or some of it was lost."""
        deadline = real.monotonic() + timeout
        target, nap = None, 0.001
        while self._pumping.acquire(True, max(0.0, deadline - real.monotonic())):
            try:
                if target is None:
                    self._collect(float("inf"))
                    self._report_losses()
                    self._ask_for_sync()
                    target = self._courier.sent
                self._pump()
            finally:
                self._pumping.release()
            if self._courier.settled >= target:
                lost, self._lost_since_flush = self._lost_since_flush, False
                return not lost
            if real.monotonic() >= deadline:
                break
            real.sleep(nap)
            nap = 0.002 if self._courier.backlog else min(nap * 1.5, _LINGER)
        return False

    def drain(self, patience: float, rounds: int) -> None:
        """Flush for a process that is ending: go on for as long as the helper makes progress."""
        for _ in range(rounds):
            settled = self._courier.settled
            if self.flush(patience) or self._courier.settled in (settled, self._courier.sent):
                return

    def abandon(self) -> None:
        """In a forked child, drop the parent's connection, so that its helper can tell when the parent is gone."""
        self._courier.close()

    def _wake(self) -> None:
        self._dozing = False
        with suppress(RuntimeError):  # it has been woken already
            self._alarm.release()

    def _run(self) -> None:
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())  # they are for the application's threads
        while True:
            idle = not self._doze()
            self._linger()
            with self._pumping, guarded:
                if self._collect(real.monotonic() - PATIENCE):
                    self._report_losses()
                self._pump()
            if idle and not self._queue and self._courier.settled == self._courier.sent:
                self._running.release()
                if not (self._queue and self._running.acquire(False)):
                    return

    def _doze(self) -> bool:
        """Wait for something to do; False if nothing came. Starting or waking a thread costs more than a request."""
        self._dozing = True  # first, so that an event is either seen in the queue or wakes us
        busy = bool(self._queue or self._courier.backlog or self._alarm.acquire(True, _DOZE))
        self._dozing = False
        return busy

    def _linger(self) -> None:
        """Give a batch time to grow."""
        if not self._hurried:
            self._alarm.acquire(True, 0.002 if self._courier.backlog else _LINGER)
        self._hurried = False
        self._alarm.acquire(False)

    def _collect(self, begun_before: float) -> bool:
        """Turn the queue into batches, up to the first open work that began after a given moment."""
        events: list[bytes] = []
        counts: dict[str, int] = {}
        sent = self._courier.sent
        for _ in range(len(self._queue)):
            cid, item = self._queue[0]
            event = item if isinstance(item, bytes) else item.take(begun_before)
            if event is None:
                break
            self._queue.popleft()
            if event:
                events.append(event)
                counts[cid] = counts.get(cid, 0) + 1
            if len(events) == _BATCH_EVENTS:
                self._send(events, counts)
                events, counts = [], {}
        self._queued_bytes = 0
        self._send(events, counts)
        return self._courier.sent > sent

    def _report_losses(self) -> None:
        lost, self._lost = self._lost, {}
        events = []
        counts: dict[str, int] = {}
        for (cid, reason), count in list(lost.items()):
            gap = {"cid": cid, "id": new_event_id(), "ts": real.now(), "kind": "gap", "name": "events lost"}
            events.append(
                marshal.dumps({**gap, "service": settings.service, "data": {"reason": reason, "lost": count}})
            )
            counts[cid] = counts.get(cid, 0) + count
        self._send(events, counts)

    def _send(self, events: list[bytes], counts: dict[str, int]) -> None:
        if events:
            self._courier.send(Batch(marshal.dumps((settings.store, events, settings.release)), counts))
            self._last_batch = real.monotonic()

    def _ask_for_sync(self) -> None:
        """Send a batch without events, which tells the helper to hold nothing back."""
        if self._courier.settled < self._courier.sent:
            self._courier.send(Batch(marshal.dumps((settings.store, [], settings.release)), {}))

    def _pump(self) -> None:
        for batch, reason in self._courier.pump():
            for cid, count in batch.counts.items():
                if cid:
                    self._lose(cid, reason, count)

    def _lose(self, cid: str, reason: str, count: int) -> None:
        if len(self._lost) >= _BUNDLES_WITH_GAPS and (cid, reason) not in self._lost:
            cid = process_bundle()
        self._lost[cid, reason] = self._lost.get((cid, reason), 0) + count
        self._lost_since_flush = True
