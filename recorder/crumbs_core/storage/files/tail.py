"""The end of one bundle's file, as a writer must know it to append."""

import os
from collections.abc import Sequence

from crumbs_core.storage.chain import Chain
from crumbs_core.storage.files.id_set import IdSet
from crumbs_core.storage.files.layout import private_opener
from crumbs_core.storage.files.line_files import read_placed_lines
from crumbs_core.storage.interface import RedactedEvent

_DISK_BLOCK = 4096
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND


class Tail(Chain):
    """The chain in a file. `refresh` reads only what other writers have added."""

    def __init__(self, cid: str, path: str) -> None:
        self.cid = cid
        self.path = path
        self.written = 0
        """Roughly how many bytes of the disk this writer has used for the bundle."""
        self._start_over(0)

    def _start_over(self, inode: int) -> None:
        super().__init__(self.cid, IdSet())
        self._inode = inode
        self._size = 0
        self._torn = 0
        """The length of a last line that a crash cut short."""
        self._unterminated = False
        """Whether the last line is whole but lacks its line feed, as after a text editor."""

    def refresh(self) -> None:
        """Catch up with the file."""
        if not (self._inode or os.access(self.path, os.F_OK)):  # most bundles are new, and an exception is slow
            return
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            if self._inode:
                self._start_over(0)
            return
        if status.st_ino != self._inode or status.st_size < self._size:
            self._start_over(status.st_ino)
        self._torn = 0
        if status.st_size == self._size:
            return
        self._unterminated = False
        for start, line in read_placed_lines(self.path, self._size):
            if line.torn:
                self._size, self._torn = start, len(line.raw)
                return
            self.follow(line.record)
            self._size, self._unterminated = start + len(line.raw), not line.raw.endswith(b"\n")

    def append(self, events: Sequence[RedactedEvent]) -> int:
        """Seal and write the events that are not stored yet. Return how many. The caller holds the lock."""
        self.refresh()
        lines = [b"\n"] if self._unterminated else []
        if self._torn:
            os.truncate(self.path, self._size)
            data = {"reason": "a write was cut short", "bytes": self._torn}
            lines.append(self.seal(os.urandom(8).hex(), None, {"kind": "gap", "name": "torn line", "data": data}))
        before = self.count
        try:
            lines += self.seal_new(events)
            self._write(b"".join(lines))
        except OSError:
            self._start_over(0)
            raise
        return self.count - before

    def extend(self, chain: Sequence[bytes]) -> int:
        """If the file is the beginning of a chain, write the rest. Return how many lines. The caller holds the lock."""
        self.refresh()
        if not (rest := self.rest_of(chain)):
            return 0
        if self._torn:
            os.truncate(self.path, self._size)
        try:
            self._write(b"".join([b"\n", *rest] if self._unterminated else rest))
        finally:
            self._start_over(0)
        self.refresh()
        return len(rest)

    def _write(self, content: bytes) -> None:
        try:
            file = private_opener(self.path, _APPEND)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            file = private_opener(self.path, _APPEND)
        try:  # a file object would triple the system calls, and most bundles are a single small write
            written = os.write(file, content)
            while written < len(content):
                written += os.write(file, memoryview(content)[written:])
            status = os.fstat(file)
        finally:
            os.close(file)
        self.written += len(content) if self._inode else max(len(content), _DISK_BLOCK)
        self._inode, self._size, self._torn, self._unterminated = status.st_ino, status.st_size, 0, False
