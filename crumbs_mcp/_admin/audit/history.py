"""What the ledger says of each bundle, and whether the ledger itself is whole."""

from dataclasses import dataclass, field
from typing import NamedTuple

from crumbs_core.model.lines import Line, claimed_hash, follows, is_newer, newer_format, read_lines
from crumbs_core.storage.files.ledger import REMOVALS, Ledger
from crumbs_core.storage.files.store import FileStore
from crumbs_recorder._shared.ids import is_bundle_id


class Remark(NamedTuple):
    """A fault or a note: the file within the store, the line if one can be named, and the bundle if it is one."""

    file: str
    line: int | None
    bundle: str | None
    problem: str


@dataclass
class Life:
    """A bundle's records since it was last begun."""

    states: list[tuple[int, str]] = field(default_factory=list)
    """Each recorded number of lines, with the hash of the last of them."""
    removed: str | None = None
    """`prune` or `forget`."""


class History:
    """The ledger, read once. Raises `NewerFormat`."""

    def __init__(self, store: FileStore, kept_head: str | None = None) -> None:
        self.lives: dict[str, Life] = {}
        self.faults: list[Remark] = []
        self.notes: list[Remark] = []
        self.records = 0
        self.kept_at: int | None = None
        """The number of the record whose hash is the kept head."""
        self.removed_since: dict[str, str] = {}
        """How bundles were removed after that record."""
        ledger = Ledger(store)
        self.segments = ledger.segments()
        start = ledger.head_before(self.segments[0]) if self.segments else None
        self.head = start or ""
        self.retired = self.segments[0] - 1 if start else 0
        """How many segments pruning has taken from the ledger's start."""
        for expected, number in zip([self.retired, *self.segments], self.segments, strict=False):
            if number != expected + 1:
                missing = f"ledger/{ledger.segment_path(expected + 1).name}"
                self.faults.append(Remark(missing, None, None, "deleted: this segment of the ledger is missing"))
            path = ledger.segment_path(number)
            file = f"ledger/{path.name}"
            try:
                for place, line in enumerate(read_lines(path), 1):
                    # The next writer cuts off a record without its line feed, so no head may rest on one.
                    if not line.raw.endswith(b"\n") and number == self.segments[-1]:
                        self.notes.append(Remark(file, place, None, "torn by a crash, or still being written"))
                    else:
                        self._take(line, file, place, kept_head)
            except OSError as error:
                self.faults.append(Remark(file, None, None, f"cannot be read: {error.strerror}"))

    def _take(self, line: Line, file: str, place: int, kept_head: str | None) -> None:
        record = line.record or {}
        if not follows(line, self.head):
            problem = "tampered with: this record was edited, or records before it were dropped or reordered"
            self.faults.append(Remark(file, place, None, problem))
        elif is_newer(record):
            raise newer_format("The ledger", record)
        self.records += 1
        self.head = claimed_hash(line)
        op, bundle, count = record.get("op"), record.get("bundle"), record.get("count")
        if isinstance(bundle, str) and is_bundle_id(bundle) and type(count) is int:
            life = self.lives.setdefault(bundle, Life())
            if op in REMOVALS:
                life.removed = op
                if self.kept_at:
                    self.removed_since[bundle] = op
            elif op == "append":
                if life.removed:
                    life = self.lives[bundle] = Life()
                life.states.append((count, str(record.get("head"))))
        if self.head == kept_head:
            self.kept_at = self.records
