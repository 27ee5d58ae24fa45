"""Decides how much a run records and keeps, so that a busy process spends a bounded share of its time on traces.

The budgets count items: a call or a branch is one. Recording costs the application, and keeping costs the helper.
"""

from __future__ import annotations

from crumbs_recorder._execution.trace import Allowance, Trace
from crumbs_recorder._shared import real

_FIRST_RUNS = 24
"""So many runs of a process are recorded and kept whatever they cost."""
_FIRST_RUNS_OF_A_NAME = 8
"""So many runs of each route or task are kept, to compare later ones with."""
_MAX_NAMES = 200
_IDLE_SECONDS = 0.25
"""A request that follows such a pause is treated like the first ones, since someone may be trying things out."""
_FIRST_CALLS = 5
_SHARE_OF_ONE_RUN = 8
"""A run may spend an eighth of what is left on further calls."""
_MIN_FURTHER_CALLS = 200
"""With fewer than this to spare, a run records one call of each function."""
_CALLS_AT_EACH_END = 10
_ITEMS_IN_A_FUNCTION = 3
_ITEMS_IN_A_FILE = 100
"""Writing and syncing an attachment takes as long as redacting this many items."""


class _TokenBucket:
    """Allows a burst. It refills as the process works, and more slowly as time passes."""

    def __init__(self, burst: int, per_cpu_second: int, per_second: int) -> None:
        self._burst, self._per_cpu_second, self._per_second = burst, per_cpu_second, per_second
        self.tokens = float(burst)

    def refill(self, cpu_seconds: float, seconds: float) -> None:
        self.tokens = min(self._burst, self.tokens + cpu_seconds * self._per_cpu_second + seconds * self._per_second)

    def spend(self, items: int) -> None:
        self.tokens = max(self.tokens - items, -self._per_cpu_second)


class Budget:
    def __init__(self) -> None:
        self._recording = _TokenBucket(burst=30_000, per_cpu_second=5_000, per_second=500)
        self._counting = _TokenBucket(burst=300_000, per_cpu_second=20_000, per_second=10_000)
        self._keeping = _TokenBucket(burst=6_000, per_cpu_second=500, per_second=200)
        self._refilled_at = self._ended_at = real.monotonic()
        self._cpu_seconds = 0.0
        self._runs = 0
        self._kept: dict[str, int] = {}
        """By the name of a route or task, how many of its runs were kept."""

    def begin(self, is_test: bool) -> tuple[Allowance, bool]:
        """What a run that begins now may record, and whether it is kept whatever that costs."""
        now = real.monotonic()
        if now - self._refilled_at > 0.01:  # reading the CPU time is a system call
            cpu_seconds = real.cpu_time()
            for bucket in (self._recording, self._counting, self._keeping):
                bucket.refill(max(0.0, cpu_seconds - self._cpu_seconds), now - self._refilled_at)  # a fork resets it
            self._refilled_at, self._cpu_seconds = now, cpu_seconds
        self._runs += 1
        is_favoured = self._runs <= _FIRST_RUNS or (now - self._ended_at > _IDLE_SECONDS and not is_test)
        self._ended_at = now
        further, counted = int(self._recording.tokens) // _SHARE_OF_ONE_RUN, max(0, int(self._counting.tokens))
        if is_favoured:
            return Allowance(_FIRST_CALLS, max(further, _MIN_FURTHER_CALLS), counted), True
        if further >= _MIN_FURTHER_CALLS:
            return Allowance(1, further, counted), False
        return Allowance(int(is_test or self._recording.tokens > 0), 0, counted), False

    def note_recorded(self, trace: Trace) -> None:
        self._ended_at = real.monotonic()
        self._recording.spend(len(trace.calls) + len(trace.branches))
        self._counting.spend(trace.counted_calls)

    def calls_to_keep(self, name: str | None, is_favoured: bool, is_wanted: bool) -> int:
        """How many of each function's first and of its last calls a finished run keeps. With 0 it keeps no trace.

        `name` is that of its route or task. A test has none, since its peers are other tests.
        """
        if name is not None and (name in self._kept or len(self._kept) < _MAX_NAMES):
            self._kept[name] = self._kept.get(name, 0) + 1
            is_wanted = is_wanted or self._kept[name] <= _FIRST_RUNS_OF_A_NAME
        if is_favoured or self._keeping.tokens > 0:
            return _CALLS_AT_EACH_END
        return 2 if is_wanted else 0

    def note_kept(self, functions: int, items: int) -> None:
        self._keeping.spend(_ITEMS_IN_A_FILE + functions * _ITEMS_IN_A_FUNCTION + items)
