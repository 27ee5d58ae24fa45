"""A project's `Maintenance`."""

import re
from collections.abc import Collection, Iterable, Iterator, Set

import orjson

from crumbs_core.errors import StoreError
from crumbs_core.model.event import mapping_of
from crumbs_core.model.lines import parse_line
from crumbs_core.storage.ledgers import REMOVALS
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.maintenance.interface import Audit, Receipt, StoredText
from crumbs_core.storage.maintenance.postgres import contents, pruning
from crumbs_core.storage.maintenance.postgres.audit import audit_project
from crumbs_core.storage.maintenance.postgres.ledger import PostgresLedger, lock_ledger, seal
from crumbs_core.storage.maintenance.postgres.removal import BUNDLES_AT_ONCE, forget_bundles
from crumbs_core.storage.maintenance.scanning import bundle_texts, suspect_texts
from crumbs_core.storage.postgres.encoding import Damaged, decompress
from crumbs_core.storage.postgres.rows import REMOVED, copy_rows
from crumbs_core.storage.postgres.store import PostgresStore
from crumbs_core.storage.retention import PruningPlan
from crumbs_recorder._shared.ids import is_id_prefix

_KNOWN_IDS = """
SELECT id FROM (
    SELECT project, id FROM crumbs.bundles UNION ALL SELECT project, bundle FROM crumbs.removed
    UNION ALL SELECT project, bundle FROM crumbs.excerpts UNION ALL SELECT project, bundle FROM crumbs.unsealed
) known WHERE project = %s AND id >= %s AND id <= %s
"""
_OTHER_KEYS = (
    "Masks were looked for under {}. A recorder without CRUMBS_KEY masks under its own folder's key, and a pushed "
    "bundle has its first store's masks. To find those, run this again with each such key in CRUMBS_KEY."
)
_REMAINS = (
    "PostgreSQL keeps deleted rows in its files until vacuum has run and their room is reused, and in its write-ahead "
    "log and your backups until those expire. Pulled and exported copies are not reached."
)


class PostgresMaintenance:
    saves_limits = True

    def __init__(self, store: PostgresStore) -> None:
        self._store = store
        self._database, self._project = store.database, store.number
        self.place = store.place

    def was_created(self) -> bool:
        return True

    def audit(self, saved_head: str | None = None) -> Audit:
        """It seals first, so that the head covers all that was acknowledged."""
        seal(self._database, self._project)
        with self._database.snapshot() as connection:
            return audit_project(connection, self._project, saved_head)

    def scan(self) -> Iterator[StoredText]:
        with self._database.snapshot() as connection:
            for bundle in contents.bundles(connection, self._project):
                try:
                    attachments = ((digest, decompress(stored)) for digest, stored in bundle.attachments)
                    yield from bundle_texts(bundle.id, bundle.lines, attachments)
                except Damaged as error:
                    raise StoreError(
                        f"Bundle {bundle.id} is damaged and cannot be searched. Nothing was removed. "
                        "Forget it by its id first."
                    ) from error
            for cid, _, lines, _ in contents.excerpts(connection, self._project):
                yield from bundle_texts(cid, lines, ())
            for cid, entry in contents.receipts(connection, self._project):
                yield from suspect_texts({cid: mapping_of((parse_line(entry) or {}).get("commits"))})

    def masking_keys(self) -> set[str]:
        [(own,)] = self._database.rows("SELECT key FROM crumbs.projects WHERE number = %s", (self._project,))
        return {own, self._store.key() or own}

    def known_ids(self, exact: str, prefix: str) -> set[str]:
        if self._database.rows(_KNOWN_IDS, (self._project, exact, exact)):
            return {exact}
        prefix = prefix if is_id_prefix(prefix) else exact
        known = {cid for (cid,) in self._database.rows(_KNOWN_IDS, (self._project, prefix, f"{prefix}~"))}
        # Only the ledger names a bundle that someone deleted from the tables.
        named = re.compile(f'"bundle":"({re.escape(exact)}|{re.escape(prefix)}[^"]*)"'.encode())
        ledger = PostgresLedger(self._database.rows, self._project)
        known |= {cid.decode() for number in ledger.segments() for cid in named.findall(ledger.content(number))}
        return {exact} if exact in known else known

    def erase(self, ids: Collection[str]) -> None:
        ordered = sorted(ids)
        for start in range(0, len(ordered), BUNDLES_AT_ONCE):
            forget_bundles(self._database, self._project, ordered[start : start + BUNDLES_AT_ONCE])
        seal(self._database, self._project)
        for table in ("bundles", "chunks", "tallies") if ordered else ():
            with self._database.connection() as connection:  # the planner's statistics hold samples of words and labels
                connection.execute(f"ANALYZE crumbs.{table}")

    def erasure_notes(self, *, by_value: bool, erased: bool) -> list[str]:
        keys = "CRUMBS_KEY and the project's own key"
        if len(self.masking_keys()) == 1:
            keys = "the project's own key alone, because CRUMBS_KEY is not set"
        return [*([_OTHER_KEYS.format(keys)] if by_value else []), *([_REMAINS] if erased else [])]

    def limits(self) -> RetentionLimits:
        return pruning.load_limits(self._database, self._project)

    def save_limits(self, limits: RetentionLimits) -> None:
        pruning.save_limits(self._database, self._project, limits)

    def size(self) -> int:
        return pruning.project_size(self._database, self._project)

    def prune(self, limits: RetentionLimits, *, dry_run: bool = False) -> PruningPlan:
        return (pruning.plan if dry_run else pruning.prune)(self._database, self._project, limits, lambda: True)

    def removed(self, ids: Collection[str]) -> Set[str]:
        return self._removed_by(REMOVALS, ids)

    def forgotten(self, ids: Collection[str]) -> Set[str]:
        return self._removed_by(["forget"], ids)

    def keep_receipts(self, given: Iterable[Receipt], /) -> None:
        if not (receipts := {receipt.item.id: receipt for receipt in given}):
            return
        project, named = self._project, {*receipts, *(cid for one in receipts.values() for cid in one.excerpts)}
        with self._database.connection() as connection:
            lock_ledger(connection, project)  # so that nothing is forgotten meanwhile
            gone = {cid for (cid,) in connection.execute(REMOVED, (list(named), project, ["forget"]))}
            for table, column in (("receipts", "bundle"), ("excerpts", "subject")):
                delete = f"DELETE FROM crumbs.{table} WHERE project = %s AND {column} = ANY(%b::text[])"
                connection.execute(delete, (project, list(receipts)))
            kept = [one for cid, one in receipts.items() if cid not in gone]
            entries = ((project, item.id, orjson.dumps(item.model_dump(exclude_none=True))) for item, _ in kept)
            copy_rows(connection, "receipts", "project int4, bundle text, entry bytea", entries)
            excerpts = (
                (project, item.id, cid, lines) for item, own in kept for cid, lines in own.items() if cid not in gone
            )
            copy_rows(connection, "excerpts", "project int4, subject text, bundle text, lines bytea", excerpts)

    def drop_excerpts(self, ids: Collection[str]) -> None:
        with self._database.connection() as connection:
            query = "DELETE FROM crumbs.excerpts WHERE project = %s AND bundle = ANY(%b::text[])"
            connection.execute(query, (self._project, list(ids)))

    def _removed_by(self, ops: Collection[str], ids: Collection[str]) -> set[str]:
        wanted = list(filter(is_id_prefix, ids))
        return {cid for (cid,) in self._database.rows(REMOVED, (wanted, self._project, list(ops)))} if wanted else set()
