"""What a store takes on its disk."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crumbs_core.storage.files.store import FileStore

STALE_SHARE = 0.2
"""An index that cannot drop rows is begun anew once this share of its bundles is gone."""
_LEAST_SHARE = 0.5
_RECORD_BYTES = 280  # in the ledger


@dataclass(frozen=True)
class Usage:
    """Bytes, in whole blocks of the file system."""

    bundles: int
    index: int
    ledger: int
    rest: int
    block: int

    @classmethod
    def of(cls, store: FileStore) -> "Usage":
        block = os.statvfs(store.bundles).f_frsize
        folders = store.bundles, store.index, store.ledger, store.received, store.shares
        bundles, index, ledger, *rest = (_taken(folder, block) for folder in folders)
        return cls(bundles, index, ledger, sum(rest), block)

    @property
    def total(self) -> int:
        return self.bundles + self.index + self.ledger + self.rest

    def excess(self, limit: int) -> int:
        """How much of the bundles must go. The index shrinks only with a large cut, and they get half at least."""
        over = self.total - limit
        with_index = max(over * self.bundles / max(1, self.bundles + self.index), self.bundles * STALE_SHARE)
        return int(max(0, min(over, with_index, self.bundles - limit * _LEAST_SHARE)))

    def freed_by(self, size: int) -> int:
        """What removing a file of this length gains."""
        return -(-size // self.block) * self.block - _RECORD_BYTES


def _taken(top: Path, block: int) -> int:
    total = 0
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(FileNotFoundError):
                total += -(-os.lstat(f"{folder}/{name}").st_size // block) * block
    return total
