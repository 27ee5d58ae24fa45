"""Measures a store, and prunes it on request."""

from crumbs_core.storage.files import pruning
from crumbs_core.storage.files.usage import DiskUsage
from crumbs_core.storage.interface import Store
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.maintenance.folder import folder_of
from crumbs_core.storage.retention import PruningPlan


def store_size(store: Store) -> int:
    """The bytes that a store takes, with its attachments, indexes and ledger."""
    folder = folder_of(store)
    with folder.reading():
        return DiskUsage.of(folder).total


def prune(store: Store, limits: RetentionLimits, *, dry_run: bool = False) -> PruningPlan:
    """Return what was removed or, with `dry_run`, what would be."""
    folder = folder_of(store)
    if not dry_run:
        return pruning.prune(folder, limits)
    with folder.reading():
        planned, _ = pruning.plan(folder, limits)
    return planned
