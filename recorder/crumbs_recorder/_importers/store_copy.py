"""Takes in the bundles of the stores that lie in a folder or an archive, the way that those of an export are."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crumbs_recorder._format.draft import Draft
from crumbs_recorder._format.ids import is_bundle_id
from crumbs_recorder._format.lines import is_newer, newer_format, parse_line
from crumbs_recorder._importers.errors import Refused
from crumbs_recorder._importers.file import File
from crumbs_recorder._importers.members import Tree
from crumbs_recorder._importers.result import Result
from crumbs_recorder._store.files import _OURS
from crumbs_recorder._store.writer import Writer

if TYPE_CHECKING:
    from crumbs_recorder._format.archive import Item

_BUNDLES_AT_ONCE = 200
_BYTES_AT_ONCE = 16 * 2**20


class StoreCopy:
    """Collects bundles and stores them in groups. `result` says what became of them."""

    def __init__(self, tree: Tree, result: Result, writer: Callable[[], Writer]) -> None:
        self.result = result
        self._writer = writer
        self._waiting: dict[str, tuple[Item, bytes]] = {}
        self._waiting_bytes = 0
        self._counts: dict[str, int] = {}
        """The number of events of each bundle, as the copy's ledger has it."""
        self._receipts: dict[str, dict[str, Any]] = {}
        self._found: dict[str, int] = {}
        roots = set(_store_roots(tree))
        self.own_files = {path for path in tree.paths if _is_own_file(path, roots)} if roots else set()
        """The keys, ledgers, indexes and the like, which hold no events."""
        if len(tree.paths) > 1 and self.own_files:
            self._read_ledgers_and_receipts(tree)

    def add(self, file: File) -> None:
        """Queue the bundle in a file, or each of several that were joined. Raises `Refused` or `NewerFormat`."""
        from crumbs_recorder._format.archive import Item  # pydantic, which no other import needs

        for cid, (lines, events, head) in _chains(file).items():
            if cid in self._waiting:
                self._flush()
            fields = self._receipts.get(cid, {}) | {"id": cid, "role": "peer", "events": events, "head": head}
            self._waiting[cid] = Item.model_validate(fields), lines
            self._waiting_bytes += len(lines)
            self._found[cid] = max(events, self._found.get(cid, 0))
        if len(self._waiting) >= _BUNDLES_AT_ONCE or self._waiting_bytes >= _BYTES_AT_ONCE:
            self._flush()

    def finish(self) -> None:
        """Store the rest. A bundle that is shorter than the copy's ledger says gets a `gap`."""
        self._flush()
        lost = {cid: count - self._found.get(cid, 0) for cid, count in self._counts.items()}
        lost = {cid: count for cid, count in lost.items() if count > 0}
        if short := [cid for cid in lost if cid in self._found]:
            self.result.remarks.append(f"its ledger counts more events than these bundles have: {' '.join(short[:5])}")
        if gaps := [_gap(cid, lost[cid]) for cid in short if self.result.bundles[cid]]:
            self.result.bundles.update(self._writer().write(gaps))
        if missing := len(lost) - len(short):
            self.result.remarks.append(f"{missing} of the bundles in its ledger could not be found or read")

    def _flush(self) -> None:
        if not self._waiting:
            return
        from crumbs_recorder._format.archive import Archive, BadArchive, Manifest
        from crumbs_recorder._store.receiving import receive

        waiting, self._waiting, self._waiting_bytes = self._waiting, {}, 0
        manifest = Manifest(bundles=[item for item, _ in waiting.values()], masks={})
        try:
            receipt = receive(self._writer(), Archive(manifest, {cid: lines for cid, (_, lines) in waiting.items()}))
        except BadArchive as error:
            self.result.problem = str(error)
            return
        self.result.bundles.update(receipt.added)
        self.result.removed |= receipt.removed
        self.result.remarks += receipt.remarks

    def _read_ledgers_and_receipts(self, tree: Tree) -> None:
        for member in tree.members():
            if member.path in self.own_files and member.path.parent.name in ("ledger", "received"):
                with suppress(Refused, OSError):  # the bundles are worth having without them
                    for _, record in member.open().records():
                        if member.path.parent.name == "received":
                            self._receipts[member.path.stem] = record
                        else:
                            self._note(record)

    def _note(self, change: dict[str, Any]) -> None:
        """The segments of a ledger may come in any order, so a removal counts as final."""
        cid, count = change.get("bundle"), change.get("count")
        if isinstance(cid, str) and is_bundle_id(cid) and isinstance(count, int):
            known = self._counts.get(cid, 0)
            self._counts[cid] = max(known, count) if change.get("op") == "append" and known >= 0 else -1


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
    if tree.top.name in _OURS and (tree.top.parent / "bundles").is_dir() and (tree.top.parent / "ledger").is_dir():
        yield tree.top.parent


def _is_segment(path: Path) -> bool:
    return path.suffix == ".jsonl" and len(path.stem) == 6 and path.stem.startswith("00") and path.stem.isdecimal()


def _is_own_file(path: Path, roots: set[Path]) -> bool:
    return any(part.parent in roots and part.name in _OURS and part.name != "bundles" for part in (path, *path.parents))


def _chains(file: File) -> dict[str, tuple[bytes, int, str]]:
    """The lines, the number of events and the last hash of each bundle. A damaged line stays where it is."""
    lines: dict[str, list[bytes]] = {}
    ends: dict[str, tuple[int, str]] = {}
    cid, unplaced = "", []
    for line in file.read().split(b"\n"):
        record = parse_line(line) or {}
        if is_newer(record):
            raise newer_format("The bundle", record)
        if line.strip():
            unplaced.append(line + b"\n")
        if isinstance(record.get("cid"), str) and is_bundle_id(record["cid"]):
            cid = record["cid"]
            lines.setdefault(cid, []).extend(unplaced)
            ends[cid], unplaced = (len(lines[cid]), str(record.get("hash"))), []
    if not cid:
        raise Refused("it is a bundle that is cut short within its first event")
    lines[cid] += unplaced
    return {cid: (b"".join(chain), *ends[cid]) for cid, chain in lines.items()}


def _gap(cid: str, lost: int) -> Draft:
    data = {"reason": "the store that it was copied from had more events of it", "lost": lost}
    return {"cid": cid, "id": "lost-in-copy", "kind": "gap", "name": "events lost", "data": data}
