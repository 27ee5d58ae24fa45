"""Chooses the maintenance for a kind of store."""

from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.files.maintenance import FolderMaintenance
from crumbs_core.storage.maintenance.folder import folder_of
from crumbs_core.storage.maintenance.interface import Auditor, Maintenance
from crumbs_core.storage.maintenance.read_only import ArchiveAuditor


def maintenance_of(store: Store) -> Maintenance:
    """Raises `StoreError` for a store that cannot be changed from here."""
    return FolderMaintenance(store, folder_of(store))


def auditor_of(store: Store) -> Auditor:
    if isinstance(store, ArchiveStore):
        return ArchiveAuditor(store)
    return maintenance_of(store)
