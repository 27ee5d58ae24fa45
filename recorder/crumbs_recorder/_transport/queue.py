"""The bounded queue between the application's threads and the helper.

Adding takes no lock and makes no system call, so it is safe in a signal handler or a finalizer, and it never releases
the GIL. A background thread sends the queue in batches, and ends soon after the last one.
"""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import Any, Protocol

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.pauses import heartbeat
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport.losses import Losses
from crumbs_recorder._transport.protocol import batch_frame, encode_event
from crumbs_recorder._transport.sender import BatchSender, OutgoingBatch

MAX_EVENTS = 200_000
MAX_BYTES = 64 * 2**20
START_EVENT_DELAY = 0.1
"""A span that ends within this many seconds is stored as one event, with no `start` event before it."""
_BATCH_EVENTS = 1000
_BATCH_BYTES = 16 * 2**20
_BATCH_SECONDS = 0.02
"""How long a batch may grow before it is sent."""
_POLL_SECONDS = 0.002
"""How soon a full socket is tried again."""
_IDLE_SECONDS = 0.25
"""How long the background thread waits for another event before it ends."""
_LOSS_REPORT_SECONDS = 1.0
_HANDOVER_SECONDS = 1.0
"""The longest that a fork, an exec or an event during the exit waits for the helper."""


class PendingSpan(Protocol):
    """A span is queued when it begins, so that it stands before the events that it causes."""

    def take(self, begun_before: float) -> bytes | None:
        """Return the encoded event as it is now, or `b""` if it was taken already.

        None means that the span is open and began too recently, so the queue must wait for it.
        """


class EventQueue:
    """One per process; a forked child gets a new one."""

    def __init__(self) -> None:
        self._queue: deque[tuple[str, bytes | PendingSpan]] = deque()
        self._queued_bytes = 0
        self._losses = Losses()
        self._sender = BatchSender()
        self._send_lock = real.Lock()
        """Held while the queue is emptied or the sender is used."""
        self._last_batch_at = 0.0
        self._last_loss_report_at = 0.0
        self._helper_wanted = False
        self._helper_stalled = False
        self._exit_timeout: float | None = None
        """Set once the process is exiting and threads cannot be relied on. Each event is then flushed as it comes."""

        self._thread_id = 0
        self._thread_lock = real.Lock()
        """Held while the background thread runs."""
        self._wakeup = real.Lock()
        """Released to wake the background thread."""
        self._wakeup.acquire()
        self._idle = False
        self._send_now = False
        self._stopping = False

    def encode(self, event: dict[str, Any]) -> bytes:
        """Encode an event for `put`. One that cannot be encoded is counted as lost, and raises `ValueError`."""
        try:
            return encode_event(event)
        except ValueError:
            self._losses.add(event["cid"], "the recorder could not copy them")
            raise

    def put(self, cid: str, item: bytes | PendingSpan, size: int) -> bool:
        """Queue an event, or count it as lost if the queue is full. Returns whether it was queued.

        An open span has size 0.
        """
        if not settings.store:
            self._losses.since_flush = True
            return False
        accepted = len(self._queue) < MAX_EVENTS and self._queued_bytes + self._sender.unsettled_bytes <= MAX_BYTES
        if accepted:
            self._queued_bytes += size
            self._queue.append((cid, item))
        elif size:  # an open span gets another chance when it ends
            self._losses.add(cid, "the queue was full")
        self._attend(size)
        return accepted

    def note_finished(self, size: int) -> None:
        """A span has ended that is still in the queue."""
        self._queued_bytes += size
        self._attend(size)

    def _attend(self, size: int) -> None:
        """See to it that the queue will be sent."""
        if self._exit_timeout is not None:
            if not self.flush(self._exit_timeout):
                self._exit_timeout = 0.0
        elif self._thread_lock.acquire(False):
            self._start_thread()
        elif size and self._idle:
            self._wake()

    def send_soon(self, failed: bool) -> None:
        """Send at once after a failure or in light traffic. In heavy traffic the batch is left to grow."""
        if failed or (real.monotonic() - self._last_batch_at > _BATCH_SECONDS and not self._send_now):
            self._send_now = True
            self._wake()

    def start_helper(self) -> None:
        """Have the helper start and open the store before the first event, by sending it an empty batch."""
        self._helper_wanted = bool(settings.store)
        if self._exit_timeout is None and self._thread_lock.acquire(False):
            self._start_thread()
        self._wake()

    def flush(self, timeout: float, wait: float | None = None) -> bool:
        """Wait until all that is queued now is stored. Returns False at the timeout, or if any event was lost.

        The helper waits for a server's word for `wait` seconds, or else as briefly as suits a process that is ending.
        """
        deadline = real.monotonic() + timeout
        target, pause = None, _POLL_SECONDS / 2
        while self._send_lock.acquire(True, _seconds_until(deadline)):
            try:
                if target is None:
                    self._batch_everything()
                    if self._sender.confirmed < self._sender.added:
                        self._add_batch([], {}, flush=True, wait=wait)
                    target = self._sender.added
                self._exchange()
            finally:
                self._send_lock.release()
            if self._sender.settled >= target:
                lost, self._losses.since_flush = self._losses.since_flush, False
                return not lost and self._sender.confirmed >= target
            if real.monotonic() >= deadline:
                break
            real.sleep(pause)
            pause = _POLL_SECONDS if self._sender.has_unsent else min(pause * 1.5, _BATCH_SECONDS)
        return False

    def hand_over(self) -> None:
        """Give the helper all that is queued now, without waiting for it to be stored."""
        deadline = real.monotonic() + (0.0 if self._helper_stalled else _HANDOVER_SECONDS)
        if not self._send_lock.acquire(True, _seconds_until(deadline)):
            return
        try:
            self._batch_everything()
            self._exchange()
            while self._sender.has_unsent and real.monotonic() < deadline:
                real.sleep(_POLL_SECONDS)
                self._exchange()
            self._helper_stalled = self._sender.has_unsent
        finally:
            self._send_lock.release()

    def stop_thread(self) -> None:
        """Hand over, and wait until the system no longer counts our thread. The next event starts a new one."""
        self._stopping = self._send_now = True
        self._wake()
        stopped = self._thread_lock.acquire(True, _HANDOVER_SECONDS)
        self._stopping = False
        if stopped:
            try:
                self.hand_over()
                if thread_id := self._thread_id:
                    self._thread_id = 0
                    _wait_until_gone(thread_id)
            finally:
                self._thread_lock.release()

    def drain(self, timeout: float, rounds: int) -> None:
        """Flush for a process that is exiting, for as long as the helper makes progress, and report what is lost."""
        self.stop_thread()
        self._exit_timeout = _HANDOVER_SECONDS
        for _ in range(rounds):
            settled_before = self._sender.settled
            if self.flush(timeout) or not self._sender.has_unsettled or self._sender.settled == settled_before:
                break
        if self._sender.has_unsettled and self._send_lock.acquire(True, _HANDOVER_SECONDS):
            try:
                for batch in self._sender.give_up():
                    self._count_as_lost(batch, "the helper process did not take them before the exit")
            finally:
                self._send_lock.release()
        if self._losses:
            self._sender.reset_backoff()
            self.flush(timeout)

    def abandon(self) -> None:
        """In a forked child, close the parent's connection, so that its helper can tell when the parent is gone."""
        self._sender.close()

    def _start_thread(self) -> None:
        """The caller has taken `_thread_lock`."""
        try:
            real.thread.start_new_thread(self._run, ())
        except RuntimeError:  # the system refuses a new thread; the next event tries again
            self._thread_lock.release()

    def _wake(self) -> None:
        self._idle = False
        with suppress(RuntimeError):  # it has been woken already
            self._wakeup.release()

    def _run(self) -> None:
        real.signal.pthread_sigmask(real.signal.SIG_BLOCK, real.signal.valid_signals())  # they are the application's
        self._thread_id = real.thread.get_native_id()
        while not self._stopping:
            had_work = self._wait_for_events()
            self._wait_for_batch()
            with self._send_lock, guarded:
                now = real.monotonic()
                added = self._batch_queue(begun_before=now - START_EVENT_DELAY)
                if added or now - self._last_loss_report_at > _LOSS_REPORT_SECONDS:
                    self._batch_losses()
                self._exchange()
            heartbeat.beat(None)
            if not (had_work or self._queue or self._losses or self._sender.has_unsettled):
                self._thread_lock.release()
                if not (self._queue and self._thread_lock.acquire(False)):  # an event may have come just now
                    return
        self._thread_lock.release()

    def _wait_for_events(self) -> bool:
        """Return False if nothing came. The thread waits a while, because starting one costs more than a request."""
        self._idle = True  # first, so that an event is either seen in the queue or wakes the thread
        heartbeat.beat(_IDLE_SECONDS)
        has_work = bool(self._queue or self._sender.has_unsent or self._wakeup.acquire(True, _IDLE_SECONDS))
        heartbeat.beat(_BATCH_SECONDS)
        self._idle = False
        return has_work

    def _wait_for_batch(self) -> None:
        """Give a batch time to grow."""
        if not self._send_now:
            self._wakeup.acquire(True, _POLL_SECONDS if self._sender.has_unsent else _BATCH_SECONDS)
        self._send_now = False
        self._wakeup.acquire(False)

    def _batch_everything(self) -> None:
        self._batch_queue(begun_before=float("inf"))
        self._batch_losses()

    def _batch_queue(self, begun_before: float) -> bool:
        """Turn the queue into batches, up to the first open span that began too recently. Returns whether any came."""
        events: list[bytes] = []
        counts: dict[str, int] = {}
        size, added_before = 0, self._sender.added
        queue = self._queue
        for _ in range(len(queue)):
            cid, item = queue[0]
            try:
                event = item if isinstance(item, bytes) else item.take(begun_before)
            except ValueError:  # an open span that cannot be encoded gets another chance when it ends
                event = b""
            if event is None:
                break
            queue.popleft()
            if event:
                events.append(event)
                counts[cid] = counts.get(cid, 0) + 1
                size += len(event)
            if len(events) == _BATCH_EVENTS or size >= _BATCH_BYTES:
                self._add_batch(events, counts)
                events, counts, size = [], {}, 0
        self._queued_bytes = 0
        if events or self._helper_wanted:
            self._add_batch(events, counts)
        return self._sender.added > added_before

    def _batch_losses(self) -> None:
        """Send the `gap` events. If their batch is lost too, the events that they stand for are counted again."""
        if not self._losses:
            return
        self._last_loss_report_at = real.monotonic()
        events = []
        counts: dict[str, int] = {}
        for gap, count in self._losses.take():
            events.append(encode_event(gap))
            counts[gap["cid"]] = counts.get(gap["cid"], 0) + count
        self._add_batch(events, counts)

    def _add_batch(
        self, events: list[bytes], counts: dict[str, int], *, flush: bool = False, wait: float | None = None
    ) -> None:
        frame = batch_frame(events, settings.store, settings.release, flush=flush, wait=wait)
        self._sender.add(OutgoingBatch(frame, counts))
        self._helper_wanted = False
        if not flush:
            self._last_batch_at = real.monotonic()

    def _exchange(self) -> None:
        for batch, reason in self._sender.exchange():
            self._count_as_lost(batch, reason)

    def _count_as_lost(self, batch: OutgoingBatch, reason: str) -> None:
        for cid, count in batch.counts.items():
            self._losses.add(cid, reason, count)


def _seconds_until(deadline: float) -> float:
    return max(0.0, deadline - real.monotonic())


def _wait_until_gone(thread_id: int) -> None:
    """A thread outlasts its function by a moment. Only Linux lists threads, so elsewhere one pause must do."""
    deadline = real.monotonic() + _HANDOVER_SECONDS
    if not real.posix.access("/proc/self/task", real.posix.F_OK):
        real.sleep(_POLL_SECONDS)
    while real.posix.access(f"/proc/self/task/{thread_id}", real.posix.F_OK) and real.monotonic() < deadline:
        real.sleep(_POLL_SECONDS / 10)
