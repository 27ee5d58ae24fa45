"""The store's limits, and the moment at which a writer has them looked after."""

import os
import re
import signal
import struct
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

from crumbs_core.errors import CrumbsError
from crumbs_core.model.times import age_in_seconds
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_recorder._shared.config import load_config

SPARED = ("imported", "agents", "peers")
STEP = 0.05
"""The store is measured whenever this share of its limit has been written."""
_DAY = 86_400
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?")
_TALLY = struct.Struct("<Qd")


@dataclass(frozen=True)
class Limits:
    """Bytes and seconds, where None is no limit. `include` names those of `SPARED` that may go too."""

    size: int | None
    age: float | None
    include: frozenset[str] = frozenset()


def parse_size(text: str, setting: str) -> int | None:
    if (text := text.strip().lower()) == "none":
        return None
    if not (found := _SIZE.fullmatch(text)):
        raise CrumbsError(f'{setting} takes a size such as "500MB" or "5GB", or "none".')
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " "))


def parse_age(text: str, setting: str) -> float | None:
    if (age := age_in_seconds(text)) is None and text.strip().lower() != "none":
        raise CrumbsError(f'{setting} takes an age such as "12h" or "30d", or "none".')
    return age


def load_limits(store: StoreFolder) -> Limits:
    """From the project's `[retention]` table. Raises `CrumbsError`."""
    config = load_config(store.path)
    table = config.table("retention", max_size="5GB", max_age="none", include=[])
    if not set(table["include"]) <= set(SPARED):
        raise CrumbsError(f"{config.path}: `include` in [retention] takes {', '.join(SPARED)}.")
    size = parse_size(table["max_size"], f"{config.path}: `max_size`")
    return Limits(size, parse_age(table["max_age"], f"{config.path}: `max_age`"), frozenset(table["include"]))


class Upkeep:
    """All writers share a tally of what they wrote. Pruning has its own process, so that no event waits for it."""

    def __init__(self, store: StoreFolder) -> None:
        self._store = store
        self._pruner = 0
        try:
            self._limits = load_limits(store)
        except CrumbsError:  # recording goes on, and nothing is removed on a guess. `crumbs doctor` reports it
            self._limits = Limits(None, None)

    def wrote(self, size: int) -> None:
        """Needs the store's lock. Never raises."""
        with suppress(OSError):
            if self.tally(size, may_start=not self._pruning()):
                self._start()

    def tally(self, size: int, *, may_start: bool) -> bool:
        """Add to the tally. If pruning is due and may start, start the tally again and say so. Needs the lock."""
        file = os.open(self._store.path / "tally", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            stored, now, limits = os.pread(file, _TALLY.size, 0), time.time(), self._limits
            written, since = _TALLY.unpack(stored) if len(stored) == _TALLY.size else (0, now)
            written = min(written + size, 2**62)
            by_size = limits.size is not None and written > limits.size * STEP
            by_age = limits.age is not None and now - since > min(_DAY, limits.age)
            due = may_start and (by_size or by_age)
            os.pwrite(file, _TALLY.pack(0, now) if due else _TALLY.pack(written, since), 0)
            return due
        finally:
            os.close(file)

    def _pruning(self) -> bool:
        with suppress(ChildProcessError):
            if self._pruner and os.waitpid(self._pruner, os.WNOHANG) == (0, 0):
                return True
        self._pruner = 0
        return False

    def _start(self) -> None:
        """Choosing what goes takes the reading half of Crumbs, which a writer does not load."""
        self._pruner = os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-m", "crumbs_mcp._admin.retention", str(self._store.path)],
            {**os.environ, "CRUMBS_OFF": "1"},
            file_actions=[(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)],
            setpgroup=0,
            setsigdef=(signal.SIGINT, signal.SIGTERM),
        )
