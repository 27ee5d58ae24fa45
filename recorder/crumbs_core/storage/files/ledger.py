"""The ledger: a chained record of every change to a bundle, in numbered segments."""

import os
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from crumbs_core.model.lines import Line, is_newer, newer_format, parse_line
from crumbs_core.storage.files.layout import StoreFolder, private_opener
from crumbs_core.storage.files.line_files import read_lines
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.ledgers import REMOVALS, LedgerEntry, retired_head, seal_entries

SEGMENT_BYTES = 8 * 2**20
_LOOK_BACK_BYTES = 8192  # many times the longest record
_REMOVAL = re.compile(rb'"op":"(prune|forget)","bundle":"([a-z0-9_-]+)"')


class Position(NamedTuple):
    """The place after a record, and that record's hash. The hash shows whether the ledger has been replaced since."""

    segment: int = 1
    offset: int = 0
    hash: str = ""

    @classmethod
    def from_row(cls, row: tuple[Any, ...] | None) -> "Position | None":
        """Return the position that an index has saved, unless it is absent or damaged."""
        return cls(*row) if row and list(map(type, row)) == [int, int, str] else None


class Ledger:
    """Reads a store's ledger, and appends to it for a caller that holds the store's lock."""

    def __init__(self, store: StoreFolder) -> None:
        self._folder = store.ledger
        self._removed: dict[str, set[str]] = {op: set() for op in REMOVALS}
        self._searched = Position()

    def segments(self) -> list[int]:
        """Return the numbers of the segments, in order."""
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        return sorted(
            int(stem) for stem, suffix in map(os.path.splitext, names) if suffix == ".jsonl" and stem.isdecimal()
        )

    def segment_path(self, number: int) -> Path:
        """Return the file of a segment."""
        return self._folder / f"{number:06}.jsonl"

    def place(self, segment: int) -> str:
        """Return the file of a segment, from the store's folder."""
        return f"ledger/{self.segment_path(segment).name}"

    def lines(self, segment: int) -> Iterator[Line]:
        return read_lines(self.segment_path(segment))

    def end(self) -> Position:
        """Return the place after the last whole line."""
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
        """Yield each whole line after a position, with its segment's number."""
        after = after or Position()
        for number in self.segments():
            if number >= after.segment:
                for line in read_lines(self.segment_path(number), after.offset if number == after.segment else 0):
                    if not line.torn:
                        yield number, line

    def last_record(self, bundle: str, after: Position | None = None) -> dict[str, Any] | None:
        """Return the latest whole record of a bundle after a position."""
        after = after or Position()
        for number in reversed(self.segments()):
            if number >= after.segment:
                with suppress(FileNotFoundError), self.segment_path(number).open("rb") as file:  # it may be retired
                    file.seek(after.offset if number == after.segment else 0)
                    content = file.read()
                    found = content.rfind(b'"bundle":"%b"' % bundle.encode(), 0, content.rfind(b"\n") + 1)
                    if found >= 0:
                        return parse_line(content[content.rfind(b"\n", 0, found) + 1 : content.index(b"\n", found)])
        return None

    def head_before(self, segment: int) -> str | None:
        """Return the hash that the oldest segment must follow, or None if earlier ones are gone without a record."""
        return retired_head(segment - 1, (self.segment_path(one).read_bytes() for one in reversed(self.segments())))

    def tombstones(self) -> set[str]:
        """Return the bundles that were pruned or forgotten, which no import may bring back."""
        return set().union(*self._removals().values())

    def forgotten(self) -> Set[str]:
        """Return the bundles that were forgotten."""
        return self._removals()["forget"]

    def append(self, entries: Iterable[LedgerEntry]) -> None:
        """Add records with one write, in place of a torn last line if there is one, and sync them."""
        segment, offset, head = self.end()
        if offset:
            os.truncate(self.segment_path(segment), offset)
        if offset >= SEGMENT_BYTES:
            segment, offset = segment + 1, 0
        lines, _ = seal_entries(entries, head)
        with open(self.segment_path(segment), "ab" if offset else "wb", opener=private_opener) as file:
            file.write(lines)
        sync([self.segment_path(segment)] if offset else [self.segment_path(segment), self._folder])

    def _removals(self) -> dict[str, set[str]]:
        """Return the bundles that each operation removed. Only what was appended since the last call is searched."""
        end = self.end()
        if end == self._searched:
            return self._removed
        if not self.holds(self._searched):
            self._removed, self._searched = {op: set() for op in REMOVALS}, Position()
        for number in self.segments():
            if self._searched.segment <= number <= end.segment:
                with self.segment_path(number).open("rb") as file:
                    start = file.seek(self._searched.offset if number == self._searched.segment else 0)
                    content = file.read(end.offset - start if number == end.segment else -1)
                for found in _REMOVAL.finditer(content):
                    self._removed[found[1].decode()].add(found[2].decode())
        self._searched = end
        return self._removed

    def _before(self, segment: int, offset: int) -> Position:
        """Return the place after the last line that ends by `offset`."""
        start, block = offset, b""
        with self.segment_path(segment).open("rb") as file:
            while start and block.count(b"\n") < 2:
                start = max(0, start - _LOOK_BACK_BYTES)
                file.seek(start)
                block = file.read(offset - start)
        whole = block[: block.rfind(b"\n") + 1]
        record = next(filter(None, map(parse_line, reversed(whole.splitlines()))), {})
        if is_newer(record):
            raise newer_format(f"The ledger in {self._folder}", record)
        return Position(segment, start + len(whole), str(record.get("hash", "")))
