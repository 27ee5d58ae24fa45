"""The command's output as numbered lines: the first ones as they come, the last ones at the end."""

import re
import threading
import time
from collections import Counter, deque
from typing import NamedTuple

from crumbs_recorder._shared.snapshot import plain_text

FIRST_LINES = 10_000
FIRST_BYTES = 2 * 2**20
LAST_LINES = 500
MAX_LINE = 8_000
_TAIL_BYTES = 2**18
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])")


class PrintedLine(NamedTuple):
    stream: str
    number: int
    ts: float
    text: str


class CommandOutput:
    """Holds a bounded amount however much comes. Threads may share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unended: dict[str, bytes] = {}
        self._counts: Counter[str] = Counter()
        self._bytes = 0
        self._ready: list[PrintedLine] = []
        self._tails: dict[str, deque[tuple[int, float, bytes]]] = {}
        """For each stream, its last runs of whole lines, each with the number of its first line."""
        self._held = 0

    def add(self, stream: str, chunk: bytes) -> None:
        """Take in what the command wrote."""
        with self._lock:
            whole, ended, rest = (self._unended.get(stream, b"") + chunk).rpartition(b"\n")
            self._unended[stream] = _last_drawn(rest)[: 4 * MAX_LINE + 1]
            if ended:
                self._add_lines(stream, whole)

    def take(self) -> list[PrintedLine]:
        """The lines that are to be stored now."""
        with self._lock:
            ready, self._ready = self._ready, []
        return ready

    def take_rest(self) -> tuple[list[PrintedLine], int]:
        """Once the output has ended: the last lines that were held back, and how many before them are left out."""
        with self._lock:
            last = []
            for stream, rest in self._unended.items():
                if rest:
                    self._add_lines(stream, rest)
                runs = self._tails.get(stream, ())
                last += [line for run in runs for line in _lines(stream, *run)][-LAST_LINES:]
        return sorted(last, key=lambda line: line.ts), self._held - len(last)

    def _add_lines(self, stream: str, text: bytes) -> None:
        first, count = self._counts[stream] + 1, text.count(b"\n") + 1
        room = FIRST_LINES - self._counts.total() if self._bytes < FIRST_BYTES else 0
        self._counts[stream] += count
        self._bytes += len(text)
        if room >= count:
            self._ready += _lines(stream, first, time.time(), text)
            return
        if room > 0:
            *start, text = text.split(b"\n", room)
            self._ready += _lines(stream, first, time.time(), b"\n".join(start))
            first, count = first + room, count - room
        self._held += count
        tail = self._tails.setdefault(stream, deque(maxlen=LAST_LINES))
        tail.append((first, time.time(), text))
        while len(tail) > 2 and (first - tail[1][0] > LAST_LINES or sum(len(run[2]) for run in tail) > _TAIL_BYTES):
            tail.popleft()


def _lines(stream: str, first: int, ts: float, text: bytes) -> list[PrintedLine]:
    """Colour codes go before redaction, from which one in the middle of a secret would hide it."""
    plain = (_ESCAPES.sub("", _last_drawn(raw).decode("utf-8", "replace")) for raw in text.split(b"\n"))
    return [PrintedLine(stream, n, ts, plain_text(line.rstrip("\r"), MAX_LINE)) for n, line in enumerate(plain, first)]


def _last_drawn(line: bytes) -> bytes:
    """Of a line that was drawn again and again, as a progress bar is, what a terminal shows in the end."""
    return line[line.rstrip(b"\r").rfind(b"\r") + 1 :]
