"""The files of a copied store or an unzipped export that are no bundles, and what they say about the bundles."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from crumbs_core.storage.files.layout import OWN_FILES
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.members import Member, Tree
from crumbs_recorder._shared.ids import is_bundle_id

_REMOVED = -1


class StoreFiles:
    """Reads them before the rest of the tree is imported. The bundles are worth having if they cannot be read."""

    def __init__(self, tree: Tree) -> None:
        roots = set(_store_roots(tree))
        self.paths = {path for path in tree.paths if _is_own_file(path, roots)} if roots else set()
        """The keys, ledgers, indexes and the like, none of which may be read as a log."""
        self.counts: dict[str, int] = {}
        """The number of events of each bundle, as a ledger has it."""
        self.items: dict[str, dict[str, Any]] = {}
        """What a manifest or a receipt says of each bundle that came from an export."""
        manifests = {path.parent.with_name("manifest.json") for path in tree.paths if path.parent.name == "bundles"}
        if len(tree.paths) > 1 and (self.paths or not manifests.isdisjoint(tree.paths)):
            for member in tree.members():
                with suppress(Refused, OSError, LookupError, TypeError):
                    self._read(member, member.path in manifests)

    def _read(self, member: Member, is_manifest: bool) -> None:
        path = member.path
        if is_manifest and (manifest := member.open().document)["format"] == "crumbs-export":
            self.paths |= {path, path.with_name("summary.md")}
            self.items |= {item["id"]: item for item in manifest["bundles"]}
        elif path in self.paths and path.parent.name == "received":
            item = member.open().document
            self.items[item["id"]] = item
        elif path in self.paths and path.parent.name == "ledger":
            for _, change in member.open().records():
                self._note(change)

    def _note(self, change: dict[str, Any]) -> None:
        """The segments of a ledger may come in any order, so a removal counts as final."""
        cid, count = change.get("bundle"), change.get("count")
        if isinstance(cid, str) and is_bundle_id(cid) and isinstance(count, int):
            known = self.counts.get(cid, 0)
            self.counts[cid] = max(known, count) if change.get("op") == "append" and known != _REMOVED else _REMOVED


def _store_roots(tree: Tree) -> Iterator[Path]:
    """The folders in the tree that are stores, and the store on the disk that the tree itself is a part of."""
    keys = {path.parent for path in tree.paths if path.name == "key"}
    for folder in {path.parent for path in tree.paths}:
        for above in (folder, *folder.parents):
            if above.name == ".crumbs":
                yield above
            elif above.name == "bundles" and above.parent in keys:
                yield above.parent
    yield from (path.parent.parent for path in tree.paths if path.parent.name == "ledger" and _is_segment(path))
    parent = tree.top.parent
    if tree.top.name in OWN_FILES and (parent / "bundles").is_dir() and (parent / "ledger").is_dir():
        yield parent


def _is_segment(path: Path) -> bool:
    return path.suffix == ".jsonl" and len(path.stem) == 6 and path.stem.startswith("00") and path.stem.isdecimal()


def _is_own_file(path: Path, roots: set[Path]) -> bool:
    if path.suffix == ".jsonl" and path.parent.parent.name == "received":  # an excerpt
        return False
    return any(p.parent in roots and p.name in OWN_FILES and p.name != "bundles" for p in (path, *path.parents))
