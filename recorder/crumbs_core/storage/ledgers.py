"""What a ledger is in every kind of store: chained records of the changes to bundles, in numbered segments."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from crumbs_core.model.lines import FIRST_VERSION, Line, claimed_hash, follows, seal
from crumbs_core.model.times import format_time

REMOVALS = ("prune", "forget")
RETIRE = "retire"
"""In such a record, `count` is the number of a segment that is deleted, and `head` its last hash."""


class LedgerEntry(NamedTuple):
    """A change to a bundle. `op` is `append`, `prune` or `forget`. `events` and `head` are the bundle's state then."""

    op: str
    bundle: str
    events: int
    head: str


class Segments(Protocol):
    """A ledger, as it is read."""

    def segments(self) -> list[int]:
        """Return the numbers of the segments, in order."""

    def lines(self, segment: int) -> Iterable[Line]: ...

    def head_before(self, segment: int) -> str | None:
        """Return the hash that the oldest segment must follow, or None if earlier ones are gone without a record."""

    def place(self, segment: int) -> str:
        """Return where a person can look at a segment."""


def seal_entries(entries: Iterable[LedgerEntry], head: str) -> tuple[bytes, str]:
    """Return the lines that continue a ledger after `head`, and its new head."""
    now = format_time(time.time())
    lines = []
    for op, bundle, count, bundle_head in entries:
        record = {"v": FIRST_VERSION, "ts": now, "op": op, "bundle": bundle, "count": count, "head": bundle_head}
        line, head = seal(record, head)
        lines.append(line)
    return b"".join(lines), head


def retired_head(segment: int, contents: Iterable[bytes]) -> str | None:
    """Search the contents of later segments for the last hash of a retired one. Before segment 1 it is empty."""
    if segment == 0:
        return ""
    record = re.compile(rb'"op":"retire","bundle":"","count":%d,"head":"([0-9a-f]{64})"' % segment)
    return next((match[1].decode() for match in map(record.search, contents) if match), None)


@dataclass
class Retirement:
    """What must be appended again before a ledger's oldest segments are deleted: each bundle's state, each `forget`."""

    latest: dict[str, LedgerEntry]
    """The last record of each bundle in those segments."""
    retirements: list[LedgerEntry]
    records: int = 0

    @classmethod
    def of(cls, ledger: Segments, oldest: list[int]) -> "Retirement | None":
        """None if their chain is broken, because they are then the evidence."""
        head = ledger.head_before(oldest[0]) if oldest else None
        if head is None:
            return None
        found = cls({}, [])
        for number in oldest:
            for line in ledger.lines(number):
                if not (line.record and follows(line, head)):
                    return None
                head = claimed_hash(line)
                found.records += 1
                entry = LedgerEntry(*(line.record[key] for key in ("op", "bundle", "count", "head")))
                found.latest[entry.bundle] = entry
            found.retirements.append(LedgerEntry(RETIRE, "", number, head))
        return found

    def drop_superseded(self, later: Iterable[Line]) -> None:
        for line in later:
            self.latest.pop(str((line.record or {}).get("bundle")), None)

    def kept(self) -> list[LedgerEntry] | None:
        """None if most records would only move, which frees too little."""
        kept = [entry for entry in self.latest.values() if entry.op in ("append", "forget")]
        return None if len(kept) > self.records / 2 else kept
