"""The files of a copied store or an unzipped export that are no bundles, and what they say about the bundles."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES, AttachmentKey, digest_of
from crumbs_core.storage.maintenance import copies
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.members import Member, Tree
from crumbs_recorder._shared.ids import is_bundle_id

_REMOVED = -1


class StoreFiles:
    """Reads them before the rest of the tree is imported. The bundles are worth having if they cannot be read."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.paths = copies.side_files(tree.top, tree.paths)
        """The keys, ledgers, indexes and the like, none of which may be read as a log."""
        self.counts: dict[str, int] = {}
        """The number of events of each bundle, as a ledger has it."""
        self.items: dict[str, dict[str, Any]] = {}
        """What a manifest or a receipt says of each bundle that came from an export."""
        manifests = copies.possible_manifests(tree.paths)
        if len(tree.paths) > 1 and (self.paths or not manifests.isdisjoint(tree.paths)):
            for member in tree.members():
                with suppress(Refused, OSError, LookupError, TypeError):
                    self._read(member, member.path in manifests)
        self._attachments = {key: path for path in tree.paths if (key := copies.attachment_at(path))}
        self.paths.update(self._attachments.values())

    def read_attachments(self, keys: Iterable[AttachmentKey]) -> dict[AttachmentKey, bytes]:
        """Those of some attachments that the tree has, with the right digest and within the limit of size."""
        wanted = {self._attachments[key]: key for key in keys if key in self._attachments}
        if not wanted:
            return {}
        found = {}
        for member in self._tree.members_at(wanted):
            with suppress(Refused, OSError):
                content = member.open().read_bytes()
                if len(content) <= MAX_ATTACHMENT_BYTES and digest_of(content) == wanted[member.path].sha256:
                    found[wanted[member.path]] = content
        return found

    def _read(self, member: Member, is_manifest: bool) -> None:
        path = member.path
        if is_manifest and (manifest := member.open().document)["format"] == "crumbs-export":
            self.paths |= {path, path.with_name("summary.md")}
            self.items |= {item["id"]: item for item in manifest["bundles"]}
        elif path in self.paths and copies.is_receipt(path):
            item = member.open().document
            self.items[item["id"]] = item
        elif path in self.paths and copies.is_ledger_segment(path):
            for _, change in member.open().records():
                self._note(change)

    def _note(self, change: dict[str, Any]) -> None:
        """The segments of a ledger may come in any order, so a removal counts as final."""
        cid, count = change.get("bundle"), change.get("count")
        if isinstance(cid, str) and is_bundle_id(cid) and isinstance(count, int):
            known = self.counts.get(cid, 0)
            self.counts[cid] = max(known, count) if change.get("op") == "append" and known != _REMOVED else _REMOVED
