"""Audits the stores whose ledger cannot be read."""

from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.maintenance.interface import Audit
from crumbs_core.storage.maintenance.problems import Fault, Problem


class ArchiveAuditor:
    """An export was checked whole when it was opened, and it has no ledger."""

    def __init__(self, store: ArchiveStore) -> None:
        self._store = store
        self.place = str(store.path)

    def audit(self, saved_head: str | None = None) -> Audit:
        whole = [item for item in self._store.archive.manifest.bundles if not item.excerpt]
        problems = [Problem(Fault.HEAD_UNKNOWN, "ledger")] if saved_head else []
        return Audit(len(whole), sum(item.events for item in whole), problems=problems)
