"""What an operator can do to any kind of store. A kind that cannot do something raises `StoreError`, and says why."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from crumbs_core.storage.archive import ManifestEntry
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.maintenance.problems import Problem
from crumbs_core.storage.retention import PruningPlan


@dataclass(frozen=True)
class Audit:
    bundles: int
    events: int
    ledger_records: int | None = 0
    """None if the ledger is out of the auditor's reach."""
    removed: Counter[str] = field(default_factory=Counter)
    """How many bundles `prune` and `forget` have each removed."""
    head: str = ""
    """The hash of the ledger's last record."""
    saved_head_at: int | None = None
    """The number of the record whose hash is the saved head."""
    problems: list[Problem] = field(default_factory=list)


class StoredText(NamedTuple):
    """A line of a bundle or an excerpt, the content of an attachment, or the suspects of a received bundle."""

    bundle: str
    seq: int | None
    """The line's number. An attachment has that of the event which names it, and an orphaned one has None."""
    raw: bytes
    event: dict[str, Any] | None
    """None for all but a valid line."""


class Receipt(NamedTuple):
    """What an export brings besides a bundle: its entry of the manifest, and excerpts of other runs."""

    item: ManifestEntry
    excerpts: Mapping[str, bytes]
    """The lines of each excerpt that came with the bundle."""


class Auditor(Protocol):
    """The part of `Maintenance` that a store which is only read has too."""

    @property
    def place(self) -> str:
        """The store, as a message names it."""

    def audit(self, saved_head: str | None = None) -> Audit:
        """Check every bundle. With `saved_head`, the store must also continue the one that had this head."""


class Maintenance(Auditor, Protocol):
    saves_limits: bool
    """Whether the store keeps its own limits, and does not take them from the project's settings."""

    def was_created(self) -> bool:
        """Whether the store has a place for bundles. Unlike `Store.exists`, this holds also if its ledger is lost."""

    def scan(self) -> Iterator[StoredText]:
        """All that was recorded, also what is damaged or orphaned. Raises `StoreError` if any cannot be read."""

    def masking_keys(self) -> set[str]:
        """The known keys that may have made the store's masks. Some writers may have had `$CRUMBS_KEY`, others not."""

    def known_ids(self, exact: str, prefix: str) -> set[str]:
        """`exact` if it is known, or else some known ids with the prefix.

        An id is known if the store holds any part of its bundle, or if the ledger names it.
        """

    def erase(self, ids: Collection[str]) -> None:
        """Remove bundles with their excerpts, their attachments and all that was derived from them."""

    def erasure_notes(self, *, by_value: bool, erased: bool) -> list[str]:
        """What a search for values, and `erase`, may have missed in this kind of store, as sentences."""

    def limits(self) -> RetentionLimits:
        """The limits to which the store is pruned by itself."""

    def save_limits(self, limits: RetentionLimits) -> None: ...

    def size(self) -> int:
        """The bytes that count towards the limit of size."""

    def prune(self, limits: RetentionLimits, *, dry_run: bool = False) -> PruningPlan:
        """Return what was removed or, with `dry_run`, what would be."""

    def removed(self, ids: Collection[str]) -> Set[str]:
        """Those of some bundles that were pruned or forgotten."""

    def forgotten(self, ids: Collection[str]) -> Set[str]:
        """Those of some bundles of which not even an excerpt may come back."""

    def keep_receipts(self, receipts: Iterable[Receipt], /) -> None:
        """Store receipts durably, each in place of the bundle's earlier one."""

    def drop_excerpts(self, ids: Collection[str]) -> None:
        """Delete the excerpts of some runs, whichever bundles they came with."""
