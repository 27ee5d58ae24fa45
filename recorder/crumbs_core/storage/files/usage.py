"""The room that a store takes on its disk."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from crumbs_core.storage.files.indexes import STALE_SHARE
from crumbs_core.storage.files.layout import StoreFolder

_SHARE_FOR_BUNDLES = 0.5


@dataclass(frozen=True)
class DiskUsage:
    """Bytes, in whole blocks of the file system. `bundles` includes their attachments."""

    bundles: int
    index: int
    other: int
    block: int

    @classmethod
    def of(cls, folder: StoreFolder) -> "DiskUsage":
        block = os.statvfs(folder.bundles).f_frsize
        bundles = _tree_size(folder.bundles, block) + _tree_size(folder.attachments, block, with_folders=True)
        other = sum(_tree_size(top, block) for top in (folder.ledger, folder.received, folder.shares))
        return cls(bundles, _tree_size(folder.index, block), other, block)

    def with_index_of(self, folder: StoreFolder) -> "DiskUsage":
        """Measure only the index again. Measuring the bundles takes a system call for each."""
        return replace(self, index=_tree_size(folder.index, self.block))

    @property
    def total(self) -> int:
        return self.bundles + self.index + self.other

    def excess(self, limit: int | None) -> int:
        """How many bytes of bundles must go for the store to fit a limit."""
        if limit is None:
            return 0
        over = self.total - limit
        # The index shrinks with the bundles, but only after a cut that is large enough to have it rebuilt.
        if_index_shrinks = max(over * self.bundles / max(1, self.bundles + self.index), self.bundles * STALE_SHARE)
        beyond_guarantee = self.bundles - limit * _SHARE_FOR_BUNDLES
        return int(max(0, min(over, if_index_shrinks, beyond_guarantee)))


def in_blocks(size: int, block: int) -> int:
    """A file's length, rounded up to whole blocks."""
    return math.ceil(size / block) * block


def _tree_size(top: Path, block: int, *, with_folders: bool = False) -> int:
    """`with_folders` counts a block for each folder that holds files, which matters where each bundle has one."""
    total = 0
    for parent, _, names in os.walk(top):
        if with_folders and names:
            total += block
        for name in names:
            with suppress(FileNotFoundError):
                total += in_blocks(os.lstat(f"{parent}/{name}").st_size, block)
    return total
