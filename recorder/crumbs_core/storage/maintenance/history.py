"""What the ledger says of each bundle, and whether the ledger itself is whole."""

from dataclasses import dataclass, field

from crumbs_core.model.lines import Line, claimed_hash, follows, is_newer, newer_format
from crumbs_core.storage.ledgers import REMOVALS, LedgerEntry, Segments
from crumbs_core.storage.maintenance.problems import Fault, Notice, Problem
from crumbs_recorder._shared.ids import is_bundle_id


@dataclass
class BundleHistory:
    """A bundle's records. A bundle that is written again after its removal starts a new history."""

    states: list[tuple[int, str]] = field(default_factory=list)
    """Each recorded number of lines, with the hash of the last of them."""
    removed_by: str | None = None
    """`prune` or `forget`."""

    @property
    def events(self) -> int:
        return self.states[-1][0]


class History:
    """The ledger, read once. `saved_head` is a head that an earlier audit gave. Raises `NewerFormat`."""

    def __init__(self, ledger: Segments, saved_head: str | None = None) -> None:
        self.saved_head = saved_head
        self.bundles: dict[str, BundleHistory] = {}
        self.problems: list[Problem] = []
        self.records = 0
        self.saved_head_at: int | None = None
        """The number of the record whose hash is the saved head."""
        self.removed_after_saved_head: dict[str, str] = {}
        self.segments = ledger.segments()
        start = ledger.head_before(self.segments[0]) if self.segments else None
        self.head = start or ""
        self.retired = self.segments[0] - 1 if start else 0
        """How many segments pruning has taken from the ledger's start."""
        for previous, number in zip([self.retired, *self.segments], self.segments, strict=False):
            if number != previous + 1:
                self.problems.append(Problem(Fault.SEGMENT_MISSING, ledger.place(previous + 1)))
            self._read_segment(ledger, number)

    def _read_segment(self, ledger: Segments, segment: int) -> None:
        place = ledger.place(segment)
        try:
            for number, line in enumerate(ledger.lines(segment), 1):
                # The next writer cuts off a record without its line feed, so no head may rest on one.
                if not line.raw.endswith(b"\n") and segment == self.segments[-1]:
                    self.problems.append(Problem(Notice.TORN_LINE, place, number))
                    continue
                if not follows(line, self.head):
                    self.problems.append(Problem(Fault.RECORD_EDITED, place, number))
                elif line.record and is_newer(line.record):
                    raise newer_format("The ledger", line.record)
                self._apply(line)
        except OSError as error:
            self.problems.append(Problem(Fault.UNREADABLE, place, facts={"reason": str(error.strerror)}))

    def _apply(self, line: Line) -> None:
        self.records += 1
        self.head = claimed_hash(line)
        record = line.record or {}
        op, cid, count = record.get("op"), record.get("bundle"), record.get("count")
        if isinstance(cid, str) and is_bundle_id(cid) and type(count) is int:
            self.note(LedgerEntry(str(op), cid, count, str(record.get("head"))))
        if self.head == self.saved_head:
            self.saved_head_at = self.records

    def note(self, entry: LedgerEntry) -> None:
        """Take in a change to a bundle. One that has not been sealed yet does not move the head."""
        if entry.op in REMOVALS:
            self.bundles.setdefault(entry.bundle, BundleHistory()).removed_by = entry.op
            if self.saved_head_at:
                self.removed_after_saved_head[entry.bundle] = entry.op
        elif entry.op == "append":
            if entry.bundle not in self.bundles or self.bundles[entry.bundle].removed_by:
                self.bundles[entry.bundle] = BundleHistory()
            self.bundles[entry.bundle].states.append((entry.events, entry.head))
