"""Prunes a store in a background process whenever enough has been written, so that no event waits for it."""

import os
import signal
import struct
import sys
import time
from contextlib import suppress
from dataclasses import replace

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.limits import RetentionLimits, load_limits

_SHARE_BETWEEN_PRUNES = 0.05
_SHARE_LEFT_FREE = 2 * _SHARE_BETWEEN_PRUNES
"""Room for what is written until the next pruning, and as much again for its index."""
_DAY = 86_400
_TALLY = struct.Struct("<Qd")  # the bytes written since the last pruning, and its time
_MAX_TALLY = 2**62
_NICENESS = 10


class Upkeep:
    """Adds to the tally that all writers of a store share, and starts the pruning process when that is due."""

    def __init__(self, folder: StoreFolder) -> None:
        self._folder = folder
        self._pruner_pid = 0
        self._is_urgent = False
        try:
            self._limits = load_limits(folder.path)
        except CrumbsError:  # recording goes on, and nothing is removed on a guess. `crumbs doctor` reports it
            self._limits = RetentionLimits(None, None)

    def wrote(self, size: int) -> None:
        """Needs the store's lock. Never raises."""
        with suppress(OSError):
            is_running = self._pruner_is_running()
            is_due, share = _add_to_tally(self._folder, self._limits, size, may_prune=not is_running)
            if is_due:
                self._start_pruner(is_urgent=False)
            elif is_running and not self._is_urgent and share > _SHARE_LEFT_FREE:
                # On a busy machine its low priority would let the store grow without bound, and none can be raised.
                os.kill(self._pruner_pid, signal.SIGKILL)  # it changes the store only under the lock that we hold
                os.waitpid(self._pruner_pid, 0)
                self._start_pruner(is_urgent=True)

    def _pruner_is_running(self) -> bool:
        with suppress(ChildProcessError):
            if self._pruner_pid and os.waitpid(self._pruner_pid, os.WNOHANG) == (0, 0):
                return True
        self._pruner_pid = 0
        return False

    def _start_pruner(self, *, is_urgent: bool) -> None:
        """Run this module as a program."""
        self._is_urgent = is_urgent
        self._pruner_pid = os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-m", __name__, str(self._folder.path), str(0 if is_urgent else _NICENESS)],
            {**os.environ, "CRUMBS_OFF": "1"},
            file_actions=[(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)],
            setpgroup=0,
            setsigdef=(signal.SIGINT, signal.SIGTERM),
        )


def _add_to_tally(folder: StoreFolder, limits: RetentionLimits, size: int, *, may_prune: bool) -> tuple[bool, float]:
    """Returns whether the caller should prune now, in which case the tally starts again. Needs the store's lock.

    With that comes the share of the size limit that has been written since the last pruning began.
    """
    file = os.open(folder.path / "tally", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        stored, now = os.pread(file, _TALLY.size, 0), time.time()
        written, since = _TALLY.unpack(stored) if len(stored) == _TALLY.size else (0, now)
        written = min(written + size, _MAX_TALLY)
        due_by_size = limits.size is not None and written > limits.size * _SHARE_BETWEEN_PRUNES
        due_by_age = limits.age is not None and now - since > min(_DAY, limits.age)
        due = may_prune and (due_by_size or due_by_age)
        os.pwrite(file, _TALLY.pack(0, now) if due else _TALLY.pack(written, since), 0)
        return due, written / limits.size if limits.size else 0.0
    finally:
        os.close(file)


def _prune_while_due(folder: StoreFolder, niceness: int) -> None:
    from crumbs_core.storage.files.pruning import prune  # it loads the index, which a writer does not need

    os.nice(niceness)
    due = True
    while due:
        limits = load_limits(folder.path)
        prune(folder, replace(limits, size=limits.size and int(limits.size * (1 - _SHARE_LEFT_FREE))))
        with folder.locked():
            due, _ = _add_to_tally(folder, limits, 0, may_prune=True)


if __name__ == "__main__":
    _prune_while_due(StoreFolder(sys.argv[1]), int(sys.argv[2]))
