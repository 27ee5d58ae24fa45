"""Decides how much a run records and keeps, so that a busy process spends a bounded share of its time on traces.

Both budgets count items: a call or a branch is one. Recording costs the application, and keeping costs the helper.
"""

from __future__ import annotations

from crumbs_recorder._execution.trace import Allowance
from crumbs_recorder._shared import real

_FIRST_RUNS = 24
"""So many runs of a process are recorded and kept whatever they cost."""
_FIRST_CALLS = 5
_SHARE_OF_ONE_RUN = 8
"""A run may spend an eighth of what is left on further calls."""
_CALLS_AT_EACH_END = 10
_ITEMS_IN_A_FUNCTION = 3
_ITEMS_IN_A_FILE = 100
"""Writing and syncing an attachment takes as long as redacting this many items."""


class _TokenBucket:
    """Allows a burst. It refills as the process works, and more slowly as time passes."""

    def __init__(self, burst: int, per_cpu_second: int, per_second: int) -> None:
        self._burst, self._per_cpu_second, self._per_second = burst, per_cpu_second, per_second
        self._tokens = float(burst)
        self._earned = 0.0

    def available(self) -> int:
        earned = real.cpu_time() * self._per_cpu_second + real.monotonic() * self._per_second
        self._tokens = min(self._burst, self._tokens + max(0.0, earned - self._earned))  # a fork resets the CPU time
        self._earned = earned
        return int(self._tokens)

    def spend(self, items: int) -> None:
        self._tokens = max(self._tokens - items, -self._per_cpu_second)


class Budget:
    def __init__(self) -> None:
        self._recording = _TokenBucket(burst=50_000, per_cpu_second=15_000, per_second=1_000)
        self._keeping = _TokenBucket(burst=15_000, per_cpu_second=1_000, per_second=300)
        self._finished_runs = 0

    def allowance(self) -> Allowance:
        """What a run that begins now may record."""
        tokens = self._recording.available()
        further_calls = max(0, tokens // _SHARE_OF_ONE_RUN)
        if self._finished_runs < _FIRST_RUNS:
            return Allowance(_FIRST_CALLS, further_calls)
        return Allowance(1 if tokens > 0 else 0, further_calls)

    def note_recorded(self, items: int) -> None:
        self._finished_runs += 1
        self._recording.spend(items)

    def calls_to_keep(self, is_wanted: bool) -> int:
        """How many of each function's first and of its last calls a finished run keeps. With 0 it keeps no trace."""
        if self._finished_runs <= _FIRST_RUNS or self._keeping.available() > 0:
            return _CALLS_AT_EACH_END
        return 1 if is_wanted else 0

    def note_kept(self, functions: int, items: int) -> None:
        self._keeping.spend(_ITEMS_IN_A_FILE + functions * _ITEMS_IN_A_FUNCTION + items)
