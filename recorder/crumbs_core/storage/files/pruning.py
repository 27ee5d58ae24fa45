"""Removes the bundles that a store's limits have no room for. `storage.retention` chooses them."""

import os
from contextlib import closing, suppress
from typing import NamedTuple

from filelock import FileLock

from crumbs_core.storage.files.attachments import attachment_files, bundles_with_attachments, delete_attachments
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.reader import FileReader
from crumbs_core.storage.files.removal import remove_bundles
from crumbs_core.storage.files.retirement import retire_segments
from crumbs_core.storage.files.shares import Shares
from crumbs_core.storage.files.usage import DiskUsage, in_blocks
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.retention import SHARE_FOR_LEDGER, Candidate, PruningPlan, StoredBundle, choose, rank

_LEDGER_RECORD_BYTES = 280


class _FileSizes(NamedTuple):
    """The lengths of a bundle's files."""

    events: int
    attachments: list[int]

    def freed(self, block: int) -> int:
        """The room that removing the bundle gains."""
        files = sum(in_blocks(size, block) for size in (self.events, *self.attachments))
        attachments_folder = block if self.attachments else 0
        return files + attachments_folder - _LEDGER_RECORD_BYTES


def plan(folder: StoreFolder, limits: RetentionLimits) -> tuple[PruningPlan, dict[str, int]]:
    """What `prune` would remove, and the length of each such bundle's file."""
    usage = DiskUsage.of(folder)
    if limits.age is None and not usage.excess(limits.size):
        return PruningPlan(), {}
    bundles, sizes = _stored_bundles(folder)
    usage = usage.with_index_of(folder)  # which may be new

    def freed_by(bundle: Candidate) -> int:
        return sizes[bundle.id].freed(usage.block)

    candidates, spared = rank(bundles, limits.include)
    chosen, excess = choose(candidates, limits, usage.excess(limits.size), freed_by)
    return PruningPlan(chosen, spared, excess > 0), {bundle.id: sizes[bundle.id].events for bundle in chosen}


def prune(folder: StoreFolder, limits: RetentionLimits) -> PruningPlan:
    """Return what was removed. A bundle that is written to after it was chosen stays. Raises `CrumbsError`."""
    # Two processes at once would each remove the whole excess.
    with folder.writing(), FileLock(folder.path / "pruning", mode=0o600):
        Shares(folder).delete_expired_pages()
        _delete_attachments_without_bundle(folder)
        if limits.size is not None:
            with suppress(OSError):  # on a full disk, removing the bundles makes room for the next time
                retire_segments(folder, int(limits.size * SHARE_FOR_LEDGER))
        planned, lengths = plan(folder, limits)
        files = {cid: [path] for cid in lengths if (path := folder.find(cid))}
        removed = set(remove_bundles(folder, files, "prune", lengths))
        planned.bundles = [bundle for bundle in planned.bundles if bundle.id in removed]
        if removed:
            with closing(FileReader(folder)) as reader:
                reader.compact_indexes()
        return planned


def _stored_bundles(folder: StoreFolder) -> tuple[list[StoredBundle], dict[str, _FileSizes]]:
    """All bundles that can be read, the newest first."""
    shared = {cid for share in Shares(folder).all() if share.state == "active" for cid in share.bundles}
    received = {path.stem for path in folder.received.glob("*.json")}
    attached = {cid: _attachment_sizes(folder, cid) for cid in bundles_with_attachments(folder)}
    bundles, sizes = [], {}
    with closing(FileReader(folder)) as reader:
        for cid, overview, length in reader.with_sizes():
            sizes[cid] = _FileSizes(length, attached.get(cid, []))
            total = length + sum(sizes[cid].attachments)
            bundles.append(StoredBundle(cid, overview, total, shared=cid in shared, received=cid in received))
    return bundles, sizes


def _attachment_sizes(folder: StoreFolder, cid: str) -> list[int]:
    with suppress(FileNotFoundError):  # it was forgotten meanwhile
        return [os.path.getsize(path) for path in attachment_files(folder, cid)]
    return []


def _delete_attachments_without_bundle(folder: StoreFolder) -> None:
    """A crash during a bundle's first write leaves these. A write under way holds the lock until its bundle exists."""
    for cid in bundles_with_attachments(folder):
        if not folder.find(cid):
            with folder.locked():
                if not folder.find(cid):
                    delete_attachments(folder, cid)
