"""The end of one bundle's file, as a writer must know it to append."""

import os
import time
from collections.abc import Sequence
from typing import Any

from crumbs_core.model.lines import is_newer, newer_format, seal, version_for
from crumbs_core.model.times import format_time
from crumbs_core.storage.files.id_set import IdSet
from crumbs_core.storage.files.layout import private_opener
from crumbs_core.storage.files.line_files import read_placed_lines
from crumbs_core.storage.interface import EventKey, RedactedEvent
from crumbs_recorder._shared.snapshot import LOGGED, snapshot

_DISK_BLOCK = 4096
_LATEST_TIME = 2**37  # in the year 6325
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND


class Tail:
    """A bundle's length, last hash and stored ids. `refresh` reads only what other writers have added."""

    def __init__(self, cid: str, path: str) -> None:
        self.cid = cid
        self.path = path
        self.written = 0
        """Roughly how many bytes of the disk this writer has used for the bundle."""
        self._start_over(0)

    def _start_over(self, inode: int) -> None:
        self.count = 0
        self.head = ""
        self._stored = IdSet()
        self._inode = inode
        self._size = 0
        self._torn = 0
        """The length of a last line that a crash cut short."""
        self._unterminated = False
        """Whether the last line is whole but lacks its line feed, as after a text editor."""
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
        for start, line in read_placed_lines(self.path, self._size):
            if line.torn:
                self._size, self._torn = start, len(line.raw)
                return
            if line.record and is_newer(line.record):
                raise newer_format(f"Bundle {self.cid}", line.record)
            self._size, self._unterminated = start + len(line.raw), not line.raw.endswith(b"\n")
            self.count += 1
            if record := line.record:
                if isinstance(record.get("seq"), int):
                    self.count = max(self.count, record["seq"])
                self.head = str(record.get("hash", ""))
                self._last_time = str(record.get("ts", ""))
                self._note(record)

    def has(self, key: EventKey) -> bool:
        """Whether an event is stored, or comes from a span that a stored request has recorded."""
        if _event_entry(key.id, key.is_start) in self._stored:
            return True
        return bool(key.from_span) and _span_entry(key.from_span) in self._stored

    def _note(self, record: dict[str, Any]) -> None:
        self._stored.add(_event_entry(str(record.get("id")), record.get("phase") == "start"))
        if record.get("kind") == "http.server" and isinstance(data := record.get("data"), dict):
            spans = data.get("span_ids")
            if isinstance(spans, list):
                for span in spans:
                    self._stored.add(_span_entry(span))

    def append(self, events: Sequence[RedactedEvent]) -> int:
        """Seal and write the events that are not stored yet. Return how many. The caller holds the lock."""
        self.refresh()
        lines = [b"\n"] if self._unterminated else []
        if self._torn:
            os.truncate(self.path, self._size)
            data = {"reason": "a write was cut short", "bytes": self._torn}
            lines.append(self._seal(os.urandom(8).hex(), None, {"kind": "gap", "name": "torn line", "data": data}))
        before = self.count
        try:
            for event_id, seconds, fields, _ in events:
                if _event_entry(event_id, "phase" in fields) not in self._stored:
                    lines.append(self._seal(event_id, seconds, fields))
            self._write(b"".join(lines))
        except OSError:
            self._start_over(0)
            raise
        return self.count - before

    def extend(self, chain: Sequence[bytes]) -> int:
        """If the file is the beginning of a chain, write the rest. Return how many lines. The caller holds the lock."""
        self.refresh()
        rest = chain[self.count :]
        if not rest or (self.count and self.head.encode() not in chain[self.count - 1]):
            return 0
        if self._torn:
            os.truncate(self.path, self._size)
        try:
            self._write(b"".join([b"\n", *rest] if self._unterminated else rest))
        finally:
            self._start_over(0)
        self.refresh()
        return len(rest)

    def _seal(self, event_id: str, seconds: float | None, fields: dict[str, Any]) -> bytes:
        self.count += 1
        record: dict[str, Any] = {"v": version_for(fields), "cid": self.cid, "seq": self.count, "id": event_id}
        if seconds is not None and 0 <= seconds < _LATEST_TIME:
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
        self.written += len(content) if self._inode else max(len(content), _DISK_BLOCK)
        self._inode, self._size, self._torn, self._unterminated = status.st_ino, status.st_size, 0, False


def _event_entry(event_id: str, is_start: bool) -> str:
    return f"{event_id}\nstart" if is_start else event_id


def _span_entry(span_id: object) -> str:
    return f"span\n{span_id}"
