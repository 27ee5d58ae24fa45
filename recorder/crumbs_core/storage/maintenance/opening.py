"""Chooses the maintenance for a kind of store."""

from crumbs_core.errors import StoreError
from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.files.maintenance import FolderMaintenance
from crumbs_core.storage.maintenance.folder import folder_of
from crumbs_core.storage.maintenance.interface import Auditor, Maintenance
from crumbs_core.storage.maintenance.read_only import ArchiveAuditor, ReaderAuditor
from crumbs_core.storage.remote.store import RemoteStore


def maintenance_of(store: Store) -> Maintenance:
    """Raises `StoreError` for a store that cannot be changed from here."""
    if isinstance(store, RemoteStore):
        raise StoreError(
            f"CRUMBS_URL names a team's store, {store.place}, from which no token can remove anything. "
            "Give its database with --database URL and --project P. For a local store, give --dir."
        )
    if not isinstance(store, StoreFolder | ArchiveStore):  # psycopg is slow to import
        from crumbs_core.storage.maintenance.postgres.maintenance import PostgresMaintenance
        from crumbs_core.storage.postgres.store import PostgresStore

        if isinstance(store, PostgresStore):
            return PostgresMaintenance(store)
    return FolderMaintenance(store, folder_of(store))


def auditor_of(store: Store) -> Auditor:
    if isinstance(store, ArchiveStore):
        return ArchiveAuditor(store)
    return ReaderAuditor(store) if isinstance(store, RemoteStore) else maintenance_of(store)
