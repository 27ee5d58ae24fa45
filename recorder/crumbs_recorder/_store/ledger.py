"""The ledger: a chained record of every change to a bundle, in numbered segments."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crumbs_recorder._format.lines import FORMAT_VERSION, Line, is_newer, newer_format, parse_line, read_lines, seal
from crumbs_recorder._format.times import format_time
from crumbs_recorder._store.files import Store, private_opener

SEGMENT_BYTES = 8 * 2**20
_LOOK_BACK = 8192  # many times the longest record


class Change(NamedTuple):
    """What became of a bundle: `op` is `append`, `prune` or `forget`; `events` and `head` are its state then."""

    op: str
    bundle: str
    events: int
    head: str


class Position(NamedTuple):
    """The place after a record, with that record's hash, by which a replaced ledger is told from a longer one."""

    segment: int = 1
    offset: int = 0
    hash: str = ""


class Ledger:
    """Reads a store's ledger, and appends to it for a caller that holds the store's lock."""

    def __init__(self, store: Store) -> None:
        self._folder = store.ledger

    def segments(self) -> list[int]:
        """The numbers of the segments, in order."""
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        return sorted(int(name[:-6]) for name in names if name.endswith(".jsonl") and name[:-6].isdecimal())

    def segment_path(self, number: int) -> Path:
        """The file of a segment."""
        return self._folder / f"{number:06}.jsonl"

    def end(self) -> Position:
        """The place after the last whole line."""
        for number in reversed(self.segments()):
            position = self._before(number, self.segment_path(number).stat().st_size)
            if position.offset:
                return position
        return Position()

    def holds(self, position: Position) -> bool:
        """Whether the ledger still has the record that a position was taken after."""
        try:
            return position == Position() or self._before(position.segment, position.offset) == position
        except FileNotFoundError:
            return False

    def read(self, after: Position | None = None) -> Iterator[tuple[int, Line]]:
        """Each whole line after a position, with its segment's number."""
        after = after or Position()
        for number in self.segments():
            if number >= after.segment:
                for line in read_lines(self.segment_path(number), after.offset if number == after.segment else 0):
                    if not line.torn:
                        yield number, line

    def tombstones(self) -> set[str]:
        """The bundles that were pruned or forgotten, which no import may bring back."""
        gone: set[str] = set()
        for number in self.segments():
            content = self.segment_path(number).read_bytes()
            if b'"op":"prune"' in content or b'"op":"forget"' in content:
                records = filter(None, map(parse_line, content.splitlines()))
                gone.update(record["bundle"] for record in records if record.get("op") in ("prune", "forget"))
        return gone

    def append(self, changes: Iterable[Change]) -> None:
        """Add records with one write, in place of a torn last line if there is one."""
        segment, offset, head = self.end()
        if offset:
            os.truncate(self.segment_path(segment), offset)
        if offset >= SEGMENT_BYTES:
            segment, offset = segment + 1, 0
        now = format_time(time.time())
        lines = []
        for op, bundle, count, bundle_head in changes:
            record = {"v": FORMAT_VERSION, "ts": now, "op": op, "bundle": bundle, "count": count, "head": bundle_head}
            line, head = seal(record, head)
            lines.append(line)
        with open(self.segment_path(segment), "ab" if offset else "wb", opener=private_opener) as file:
            file.write(b"".join(lines))

    def _before(self, segment: int, offset: int) -> Position:
        """The place after the last line that ends by `offset`."""
        start, block = offset, b""
        with self.segment_path(segment).open("rb") as file:
            while start and block.count(b"\n") < 2:
                start = max(0, start - _LOOK_BACK)
                file.seek(start)
                block = file.read(offset - start)
        whole = block[: block.rfind(b"\n") + 1]
        record = next(filter(None, map(parse_line, reversed(whole.splitlines()))), {})
        if is_newer(record):
            raise newer_format(f"The ledger in {self._folder}", record)
        return Position(segment, start + len(whole), str(record.get("hash", "")))
