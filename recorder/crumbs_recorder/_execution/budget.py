"""Decides how much a run records and keeps, so that a busy process spends a bounded share of its time on traces.

The budgets count items: a call or a branch is one. Recording costs the application, and keeping costs the helper.
"""

from __future__ import annotations

from operator import attrgetter

from crumbs_recorder._execution.probes import Counter
from crumbs_recorder._execution.trace import Allowance, Trace
from crumbs_recorder._shared import real

_FIRST_RUNS, _FIRST_TESTS = 24, 8
"""So many runs of a process are recorded and kept whatever they cost."""
_FIRST_RUNS_OF_A_NAME = 8
"""So many runs of each route or task are kept, to compare later ones with."""
_MAX_NAMES = 200
_IDLE_SECONDS = 0.25
"""A request that follows such a pause is treated like the first ones, since someone may be trying things out."""
_FIRST_CALLS = 5
_MOST_CALLS, _MOST_CALLS_IF_FAVOURED = 30, 250
"""Of one function in one run."""
_SHARE_OF_ONE_RUN = 8
"""A run may spend an eighth of what is left on further calls."""
_MIN_FURTHER_CALLS = 200
"""With fewer than this to spare, a run records one call of each function, or only a sketch of one."""
_CALLS_AT_EACH_END = 10
_FUNCTIONS_IN_AN_ITEM, _COUNTED_IN_AN_ITEM = 4, 40
"""Probes take time also where they only count, which leaves less for recording."""
_PRICE_IN_A_SERVER = 4
_ITEMS_IN_A_FUNCTION = 3
_ITEMS_IN_A_FILE = 100
"""Writing and syncing an attachment takes as long as redacting this many items."""
_ONE_CALL, _ONLY_COUNTS = Allowance(1, 0, 1, 1), Allowance(0, 0, 1, 1)
_count_of = attrgetter("count")


class _TokenBucket:
    """Allows a burst. It refills as the process works. In a server it also refills, more slowly, as time passes."""

    def __init__(self, burst: int, per_cpu_second: int, per_second: int) -> None:
        self._burst, self._per_cpu_second, self._per_second = burst, per_cpu_second, per_second
        self.tokens = float(burst)

    def refill(self, cpu_seconds: float, seconds: float) -> None:
        self.tokens = min(self._burst, self.tokens + cpu_seconds * self._per_cpu_second + seconds * self._per_second)

    def spend(self, items: int) -> None:
        self.tokens = max(self.tokens - items, -self._per_cpu_second)


class Budget:
    def __init__(self) -> None:
        self._recording = _TokenBucket(burst=16_000, per_cpu_second=8_000, per_second=1_500)
        self._sketching = _TokenBucket(burst=120_000, per_cpu_second=10_000, per_second=5_000)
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
            worked = max(0.0, cpu_seconds - self._cpu_seconds)  # a fork resets it
            for bucket in (self._recording, self._sketching, self._keeping):
                bucket.refill(worked, 0.0 if is_test else now - self._refilled_at)
            self._refilled_at, self._cpu_seconds = now, cpu_seconds
        self._runs += 1
        if is_test:
            is_favoured = self._runs <= _FIRST_TESTS
        else:
            is_favoured = self._runs <= _FIRST_RUNS or now - self._ended_at > _IDLE_SECONDS
        self._ended_at = now
        tokens = self._recording.tokens
        if not is_favoured and tokens < _MIN_FURTHER_CALLS * _SHARE_OF_ONE_RUN:
            return _ONE_CALL if tokens > 0 else _ONLY_COUNTS, False
        further, sketches = int(tokens) // _SHARE_OF_ONE_RUN, max(1, int(self._sketching.tokens))
        if is_favoured:
            return Allowance(_FIRST_CALLS, max(further, _MIN_FURTHER_CALLS), _MOST_CALLS_IF_FAVOURED, sketches), True
        return Allowance(1, further, _MOST_CALLS, sketches), False

    def note_recorded(self, trace: Trace, counters: list[Counter], is_test: bool) -> None:
        self._ended_at = real.monotonic()
        counted = len(counters) // _FUNCTIONS_IN_AN_ITEM + sum(map(_count_of, counters)) // _COUNTED_IN_AN_ITEM
        items = len(trace.calls) + len(trace.branches) + counted
        if items:
            self._recording.spend(items if is_test else items * _PRICE_IN_A_SERVER)
        if sketches := trace.count_sketches():
            self._sketching.spend(sketches)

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
