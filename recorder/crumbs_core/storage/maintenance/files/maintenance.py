"""A folder's `Maintenance`."""

import threading
from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import closing, suppress

from crumbs_core.errors import StoreError
from crumbs_core.storage.files import pruning
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.usage import DiskUsage
from crumbs_core.storage.interface import Store
from crumbs_core.storage.limits import RetentionLimits, load_limits
from crumbs_core.storage.maintenance.files import erasure, receipts
from crumbs_core.storage.maintenance.files.audit import audit_folder
from crumbs_core.storage.maintenance.history import History
from crumbs_core.storage.maintenance.interface import Audit, Receipt, StoredText
from crumbs_core.storage.maintenance.scanning import suspect_texts
from crumbs_core.storage.retention import PruningPlan


class FolderMaintenance:
    saves_limits = False

    def __init__(self, store: Store, folder: StoreFolder) -> None:
        self._store = store
        self._folder = folder
        self._ledger, self._ledger_lock = Ledger(folder), threading.Lock()
        """A server asks for each batch what is forgotten, and a ledger that is kept reads only its new records."""
        self.place = str(folder.path)

    def was_created(self) -> bool:
        return self._folder.bundles.is_dir()

    def audit(self, saved_head: str | None = None) -> Audit:
        with self._folder.reading():
            return audit_folder(self._folder, saved_head)

    def scan(self) -> Iterator[StoredText]:
        yield from erasure.scan(self._folder)
        with closing(self._store.reader()) as reader:
            yield from suspect_texts(reader.received_commits([cid for cid, _ in self._folder.walk()]))

    def masking_keys(self) -> set[str]:
        keys = {self._folder.key()}
        with suppress(OSError):
            keys.add((self._folder.path / "key").read_text(encoding="utf-8").strip())
        return {key for key in keys if key}

    def known_ids(self, exact: str, prefix: str) -> set[str]:
        if self._folder.find(exact):  # this spares reading the ledger
            return {exact}
        known = {*erasure.files_by_bundle(self._folder), *History(Ledger(self._folder)).bundles}
        return {exact} if exact in known else {cid for cid in known if cid.startswith(prefix)}

    def erase(self, ids: Collection[str]) -> None:
        erasure.erase(self._folder, ids)

    def erasure_notes(self, *, by_value: bool, erased: bool) -> list[str]:
        return ["The index will be built anew."] if erased else []

    def limits(self) -> RetentionLimits:
        return load_limits(self._folder.path)

    def save_limits(self, limits: RetentionLimits) -> None:
        raise StoreError("--save is for a team's store. A folder's limits are under [retention] in crumbs.toml.")

    def size(self) -> int:
        with self._folder.reading():
            return DiskUsage.of(self._folder).total

    def prune(self, limits: RetentionLimits, *, dry_run: bool = False) -> PruningPlan:
        if not dry_run:
            return pruning.prune(self._folder, limits)
        with self._folder.reading():
            return pruning.plan(self._folder, limits)[0]

    def removed(self, ids: Collection[str]) -> Set[str]:
        with self._folder.reading():
            return Ledger(self._folder).tombstones().intersection(ids)

    def forgotten(self, ids: Collection[str]) -> Set[str]:
        with self._ledger_lock, self._folder.reading():
            return self._ledger.forgotten() & set(ids)

    def keep_receipts(self, given: Iterable[Receipt], /) -> None:
        receipts.keep_receipts(self._folder, given)

    def drop_excerpts(self, ids: Collection[str]) -> None:
        receipts.drop_excerpts(self._folder, ids)
