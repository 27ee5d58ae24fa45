"""The end of one bundle's file, as a writer must know it to append."""

import os
import time
from collections.abc import Sequence
from typing import Any

from crumbs_core.model.lines import is_newer, newer_format, read_lines, seal, version_for
from crumbs_core.model.times import format_time
from crumbs_core.storage.files.layout import private_opener
from crumbs_core.storage.files.seen import Seen
from crumbs_core.storage.interface import EventKey, RedactedEvent
from crumbs_recorder._shared.snapshot import LOGGED, snapshot

_BLOCK = 4096
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND


class Tail:
    """A bundle's length, last hash and stored ids. `refresh` reads only what other writers have added."""

    def __init__(self, cid: str, path: str) -> None:
        self.cid = cid
        self.path = path
        self.written = 0
        """About how much of the disk this writer has used for it."""
        self._start_over(0)

    def _start_over(self, inode: int) -> None:
        self.count = 0
        self.head = ""
        self._stored = Seen()
        self._inode = inode
        self._size = 0
        self._torn = 0
        self._unterminated = False
        self._last_time = ""

    def refresh(self) -> None:
        """Catch up with the file."""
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
        for line in read_lines(self.path, self._size):
            if line.torn:
                self._size, self._torn = line.start, len(line.raw)
                return
            if line.record and is_newer(line.record):
                raise newer_format(f"Bundle {self.cid}", line.record)
            self._size, self._unterminated = line.end, not line.raw.endswith(b"\n")
            self.count += 1
            if record := line.record:
                if isinstance(record.get("seq"), int):
                    self.count = max(self.count, record["seq"])
                self.head = str(record.get("hash", ""))
                self._last_time = str(record.get("ts", ""))
                self._note(record)

    def has(self, key: EventKey) -> bool:
        """Whether an event is stored, or comes from a span that a stored request has recorded."""
        if self._stored.has(key.id, key.is_start):
            return True
        return bool(key.from_span) and self._stored.has(f"span\n{key.from_span}", False)

    def _note(self, record: dict[str, Any]) -> None:
        self._stored.add(str(record.get("id")), record.get("phase") == "start")
        if record.get("kind") == "http.server" and isinstance(data := record.get("data"), dict):
            for span in spans if isinstance(spans := data.get("span_ids"), list) else ():
                self._stored.add(f"span\n{span}", False)

    def append(self, events: Sequence[RedactedEvent]) -> int:
        """Seal and write each event that is not stored yet, and count them. Needs the lock."""
        self.refresh()
        lines = [b"\n"] if self._unterminated else []
        if self._torn:
            os.truncate(self.path, self._size)
            data = {"reason": "a write was cut short", "bytes": self._torn}
            lines.append(self._seal(os.urandom(8).hex(), None, {"kind": "gap", "name": "torn line", "data": data}))
        before = self.count
        try:
            for event_id, seconds, fields, _ in events:
                if not self._stored.has(event_id, "phase" in fields):
                    lines.append(self._seal(event_id, seconds, fields))
            self._write(b"".join(lines))
        except OSError:
            self._start_over(0)
            raise
        return self.count - before

    def extend(self, chain: Sequence[bytes]) -> int:
        """Write the rest of a sealed chain with which the file begins, and count its lines. Needs the lock."""
        self.refresh()
        rest = chain[self.count :]
        if not rest or (self.count and self.head.encode() not in chain[self.count - 1]):
            return 0
        if self._torn:
            os.truncate(self.path, self._size)
        try:
            self._write(b"\n" * self._unterminated + b"".join(rest))
        finally:
            self._start_over(0)
        self.refresh()
        return len(rest)

    def _seal(self, event_id: str, seconds: float | None, fields: dict[str, Any]) -> bytes:
        self.count += 1
        record: dict[str, Any] = {"v": version_for(fields), "cid": self.cid, "seq": self.count, "id": event_id}
        if seconds is not None and 0 <= seconds < 2**37:
            record["ts"] = self._last_time = format_time(seconds)
        else:
            record |= {"ts": self._last_time or format_time(time.time()), "ts_inferred": True}
            self._last_time = record["ts"]
        record |= fields
        try:
            line, self.head = seal(record, self.head)
        except TypeError:  # a value that JSON cannot hold, such as a lone surrogate or a huge integer
            line, self.head = seal(snapshot(record, LOGGED), self.head)
        self._note(record)
        return line

    def _write(self, content: bytes) -> None:
        try:
            file = private_opener(self.path, _APPEND)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            file = private_opener(self.path, _APPEND)
        try:  # a file object would triple the system calls, and most bundles are a single small write
            rest = memoryview(content)
            while rest:
                rest = rest[os.write(file, rest) :]
            status = os.fstat(file)
        finally:
            os.close(file)
        self.written += len(content) if self._inode else max(len(content), _BLOCK)
        self._inode, self._size, self._torn, self._unterminated = status.st_ino, status.st_size, 0, False
