"""Measures how long the machine kept the application from running, so that this time is not blamed on its code."""

from __future__ import annotations

from typing import NamedTuple

from crumbs_recorder._shared import real

LONG_MS = 100
"""Work that takes so long is told what delayed it."""
_THREADS = "/proc/self/task"
_MAX_THREADS = 64
_REUSE_SECONDS = 0.05
"""How long a thread's reading serves the work that begins after it, which spares a busy server the system calls."""
_TOLERANCE_SECONDS = 0.1
"""How late the background thread may be without a pause."""


class Reading(NamedTuple):
    """Running totals in seconds, and the number of loaded modules."""

    at: float
    thread: int
    cpu: float
    ran: float
    """The thread's part of `cpu`."""
    queued: float
    """The time in which the thread was ready to run, and waited for a core."""
    stopped: float
    modules: int


class _Heartbeat:
    """Notices that the whole process stood still, because the recorder's background thread then wakes late."""

    def __init__(self) -> None:
        self._state: tuple[float, float | None, float] = (0.0, None, 0.0)

    def beat(self, next_within: float | None) -> None:
        """Say within how many seconds the next beat is due, or with None that there will be none."""
        due = None if next_within is None else real.monotonic() + next_within + _TOLERANCE_SECONDS
        self._state = self.stopped(), due, real.process_time()

    def stopped(self) -> float:
        """The seconds so far. A thread that is late because another one computes was not stopped."""
        total, due, cpu = self._state
        late = 0.0 if due is None else real.monotonic() - due
        return total + max(0.0, late - (real.process_time() - cpu)) if late > 0 else total


class _Contention:
    """Follows the scheduler's totals for all threads."""

    def __init__(self) -> None:
        self._totals: dict[str, tuple[float, float]] = {}

    def ratio(self) -> float:
        """How long the threads have waited for a core for each second that they ran, since the last call."""
        try:
            threads = real.posix.listdir(_THREADS)[:_MAX_THREADS]
        except OSError:
            return 0.0
        before, now = self._totals, {thread: _scheduled(f"{_THREADS}/{thread}") for thread in threads}
        self._totals = now
        ran, queued = (sum(now[one][n] - before.get(one, (0, 0))[n] for one in now) for n in (0, 1))
        return queued / ran if ran > 0 else 0.0


heartbeat = _Heartbeat()
_contention = _Contention()
_this_thread = real.thread._local()


def recent_reading(now: float) -> Reading:
    """A reading for work that begins now."""
    reading: Reading | None = getattr(_this_thread, "reading", None)
    if reading is None or now - reading.at > _REUSE_SECONDS:
        reading = _this_thread.reading = _read()
    return reading


def delays_since(start: Reading) -> dict[str, int]:
    """The fields `paused_ms` and `warm_up_ms` for work that ends now, as far as they are not zero."""
    end = _read()
    paused, warm_up = end.stopped - start.stopped, 0.0
    cpu, queued = end.cpu - start.cpu, end.queued - start.queued if end.thread == start.thread else 0.0
    if end.thread != start.thread or 2 * (end.ran - start.ran) < cpu:  # other threads did most of the work
        queued = max(queued, min(cpu * _contention.ratio(), end.at - start.at - cpu))
    paused += queued
    if end.modules > start.modules:
        warm_up = cpu
    delays = {"paused_ms": round(paused * 1000), "warm_up_ms": round(warm_up * 1000)}
    return {name: ms for name, ms in delays.items() if ms > 0}


def _read() -> Reading:
    thread, modules = real.thread.get_ident(), len(real.modules)
    ran, queued = _scheduled("/proc/thread-self")
    return Reading(real.monotonic(), thread, real.process_time(), ran, queued, heartbeat.stopped(), modules)


def _scheduled(thread: str) -> tuple[float, float]:
    """The seconds for which a thread has run, and has waited for a core. Only Linux tells this."""
    try:
        descriptor = real.posix.open(f"{thread}/schedstat", real.posix.O_RDONLY)
        try:
            ran, queued, *_ = real.posix.read(descriptor, 100).split()
        finally:
            real.posix.close(descriptor)
        return int(ran) / 1e9, int(queued) / 1e9
    except (OSError, ValueError):
        return 0.0, 0.0
