"""The bounded queue between the application's threads and the helper.

Adding takes no lock and makes no system call, so it is safe in a signal handler or a finalizer, and it never gives
the GIL away. A thread hands the queue over in batches, and ends soon after the last one.
"""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import Any, Protocol

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_event_id, process_bundle
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport.sender import Batch, BatchSender

MAX_EVENTS = 200_000
MAX_BYTES = 64 * 2**20
START_EVENT_DELAY = 0.1
"""Work that ends within this many seconds is stored as one event, with no `start` before it."""
_BATCH_SECONDS = 0.02
_IDLE_SECONDS = 0.25
_BATCH_EVENTS = 1000
_BUNDLES_WITH_GAPS = 100_000
_REPORT_SECONDS = 1.0
_HANDOVER_SECONDS = 1.0
_UNPACKABLE = "the recorder could not copy them"


class PendingSpan(Protocol):
    """Work that was queued when it began, so that it stands before what it caused."""

    def take(self, begun_before: float) -> bytes | None:
        """Its event as it is now; empty if that was taken already; None to wait, as it is open and has just begun."""


class EventQueue:
    """One per process; a forked child gets a new one."""

    def __init__(self) -> None:
        self._exit_timeout: float | None = None
        """Set once no thread can be relied on any more. Each event is then flushed as it comes, for this long."""
        self._queue: deque[tuple[str, bytes | PendingSpan]] = deque()
        self._queued_bytes = 0
        self._lost: dict[tuple[str, str], int] = {}
        self._lost_since_flush = False
        self._sender = BatchSender()
        self._last_batch = 0.0
        self._last_report = 0.0
        self._idle = False
        self._hurried = False
        self._stopping = False
        self._stalled = False
        self._thread_id = 0
        self._running = real.Lock()
        self._send_lock = real.Lock()
        self._alarm = real.Lock()
        self._alarm.acquire()

    def pack(self, event: dict[str, Any]) -> bytes:
        """An event as the helper is sent it. One that cannot be packed is counted as lost, and raises."""
        try:
            return real.marshal.dumps(event)
        except ValueError:
            self._lose(event["cid"], _UNPACKABLE, 1)
            raise

    def put(self, cid: str, item: bytes | PendingSpan, size: int, *, has_place: bool = False) -> bool:
        """Queue an event, or count it as lost if the queue is full. `has_place` says that it waits there already."""
        if not settings.store:
            self._lost_since_flush = True
            return False
        is_full = len(self._queue) >= MAX_EVENTS or self._queued_bytes + self._sender.held_bytes > MAX_BYTES
        accepted = has_place or not is_full
        if accepted:
            self._queued_bytes += size
            self._queue.append((cid, item))
        elif size:  # work that has only begun gets another chance when it ends
            self._lose(cid, "the queue was full", 1)
        if self._exit_timeout is not None:
            if not self.flush(self._exit_timeout):
                self._exit_timeout = 0.0
        elif self._running.acquire(False):
            try:
                real.thread.start_new_thread(self._run, ())
            except RuntimeError:  # no thread to be had; the next event or flush tries again
                self._running.release()
        elif size and self._idle:
            self._wake()
        return accepted

    def hurry(self, failed: bool) -> None:
        """Hand over now, unless all is well and traffic is such that batching pays."""
        if failed or real.monotonic() - self._last_batch > _BATCH_SECONDS:
            self._hurried = True
            self._wake()

    def start_helper(self) -> None:
        """Have the helper ready before the first event, by sending it an empty one."""
        self.put("", real.marshal.dumps(None), 0)

    def flush(self, timeout: float) -> bool:
        """Wait until all that is queued now is in its files. False if that takes too long, or some of it was lost."""
        deadline = real.monotonic() + timeout
        target, nap = None, 0.001
        while self._send_lock.acquire(True, max(0.0, deadline - real.monotonic())):
            try:
                if target is None:
                    self._collect(float("inf"))
                    self._report_losses()
                    self._ask_for_sync()
                    target = self._sender.sent
                self._pump()
            finally:
                self._send_lock.release()
            if self._sender.settled >= target:
                lost, self._lost_since_flush = self._lost_since_flush, False
                return not lost
            if real.monotonic() >= deadline:
                break
            real.sleep(nap)
            nap = 0.002 if self._sender.backlog else min(nap * 1.5, _BATCH_SECONDS)
        return False

    def hand_over(self) -> None:
        """Give the helper all that is queued now, without waiting for it to be filed."""
        deadline = real.monotonic() + (0.0 if self._stalled else _HANDOVER_SECONDS)
        if not self._send_lock.acquire(True, max(0.0, deadline - real.monotonic())):
            return
        try:
            self._collect(float("inf"))
            self._report_losses()
            self._pump()
            while self._sender.backlog and real.monotonic() < deadline:
                real.sleep(0.002)
                self._pump()
            self._stalled = self._sender.backlog
        finally:
            self._send_lock.release()

    def stop_thread(self) -> None:
        """Hand over, and wait until the system no longer counts our thread. The next event starts a new one."""
        self._stopping = self._hurried = True
        self._wake()
        stopped = self._running.acquire(True, _HANDOVER_SECONDS)
        self._stopping = False
        if stopped:
            try:
                self.hand_over()
                if thread_id := self._thread_id:
                    self._thread_id = 0
                    _wait_until_gone(thread_id)
            finally:
                self._running.release()

    def drain(self, timeout: float, rounds: int) -> None:
        """Flush for a process that is ending, for as long as the helper makes progress, and report what is lost."""
        self.stop_thread()
        self._exit_timeout = _HANDOVER_SECONDS
        for _ in range(rounds):
            settled = self._sender.settled
            if self.flush(timeout) or self._sender.settled in (settled, self._sender.sent):
                break
        if self._sender.settled < self._sender.sent and self._send_lock.acquire(True, _HANDOVER_SECONDS):
            try:
                for batch in self._sender.give_up():
                    self._lose_batch(batch, "the helper process did not take them before the exit")
            finally:
                self._send_lock.release()
        if self._lost:
            self._sender.reset_backoff()
            self.flush(timeout)

    def abandon(self) -> None:
        """In a forked child, drop the parent's connection, so that its helper can tell when the parent is gone."""
        self._sender.close()

    def _wake(self) -> None:
        self._idle = False
        with suppress(RuntimeError):  # it has been woken already
            self._alarm.release()

    def _run(self) -> None:
        real.signal.pthread_sigmask(real.signal.SIG_BLOCK, real.signal.valid_signals())  # they are the application's
        self._thread_id = real.thread.get_native_id()
        while not self._stopping:
            idle = not self._wait_for_events()
            self._wait_for_batch()
            with self._send_lock, guarded:
                now = real.monotonic()
                if self._collect(now - START_EVENT_DELAY) or now - self._last_report > _REPORT_SECONDS:
                    self._report_losses()
                self._pump()
            if idle and not self._queue and not self._lost and self._sender.settled == self._sender.sent:
                self._running.release()
                if not (self._queue and self._running.acquire(False)):
                    return
        self._running.release()

    def _wait_for_events(self) -> bool:
        """Wait for something to do; False if nothing came. Starting or waking a thread costs more than a request."""
        self._idle = True  # first, so that an event is either seen in the queue or wakes us
        busy = bool(self._queue or self._sender.backlog or self._alarm.acquire(True, _IDLE_SECONDS))
        self._idle = False
        return busy

    def _wait_for_batch(self) -> None:
        """Give a batch time to grow."""
        if not self._hurried:
            self._alarm.acquire(True, 0.002 if self._sender.backlog else _BATCH_SECONDS)
        self._hurried = False
        self._alarm.acquire(False)

    def _collect(self, begun_before: float) -> bool:
        """Turn the queue into batches, up to the first open work that began after a given moment."""
        events: list[bytes] = []
        counts: dict[str, int] = {}
        sent = self._sender.sent
        for _ in range(len(self._queue)):
            cid, item = self._queue[0]
            try:
                event = item if isinstance(item, bytes) else item.take(begun_before)
            except ValueError:  # open work cannot be packed; it gets another chance when it ends
                event = b""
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
        return self._sender.sent > sent

    def _report_losses(self) -> None:
        if not self._lost:
            return
        self._last_report = real.monotonic()
        lost, self._lost = self._lost, {}
        events = []
        counts: dict[str, int] = {}
        for (cid, reason), count in list(lost.items()):
            gap = {"cid": cid, "id": new_event_id(), "ts": real.now(), "kind": "gap", "name": "events lost"}
            events.append(
                real.marshal.dumps({**gap, "service": settings.service, "data": {"reason": reason, "lost": count}})
            )
            counts[cid] = counts.get(cid, 0) + count
        self._send(events, counts)

    def _send(self, events: list[bytes], counts: dict[str, int]) -> None:
        if events:
            self._sender.send(Batch(real.marshal.dumps((settings.store, events, settings.release)), counts))
            self._last_batch = real.monotonic()

    def _ask_for_sync(self) -> None:
        """Send a batch without events, which tells the helper to hold nothing back."""
        if self._sender.settled < self._sender.sent:
            self._sender.send(Batch(real.marshal.dumps((settings.store, [], settings.release)), {}))

    def _pump(self) -> None:
        for batch, reason in self._sender.pump():
            self._lose_batch(batch, reason)

    def _lose_batch(self, batch: Batch, reason: str) -> None:
        for cid, count in batch.counts.items():
            if cid:
                self._lose(cid, reason, count)

    def _lose(self, cid: str, reason: str, count: int) -> None:
        if len(self._lost) >= _BUNDLES_WITH_GAPS and (cid, reason) not in self._lost:
            cid = process_bundle()
        self._lost[cid, reason] = self._lost.get((cid, reason), 0) + count
        self._lost_since_flush = True


def _wait_until_gone(thread_id: int) -> None:
    """A thread outlasts its function by a moment. Only Linux lists threads, so elsewhere one pause must do."""
    deadline = real.monotonic() + _HANDOVER_SECONDS
    if not real.posix.access("/proc/self/task", real.posix.F_OK):
        real.sleep(0.002)
    while real.posix.access(f"/proc/self/task/{thread_id}", real.posix.F_OK) and real.monotonic() < deadline:
        real.sleep(0.0002)
