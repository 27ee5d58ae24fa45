"""Takes in the bundles of the stores that lie in a folder or an archive, the way that those of an export are."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from crumbs_core.model.attachments import AttachmentKey, attachment_ref
from crumbs_core.model.draft import Draft
from crumbs_core.model.lines import is_newer, newer_format, parse_line
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.result import ImportResult
from crumbs_ingest.importers.store_files import StoreFiles
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_recorder._shared.ids import is_bundle_id

if TYPE_CHECKING:
    from crumbs_core.storage.archive import ManifestEntry

_BUNDLES_AT_ONCE = 200
_BYTES_AT_ONCE = 16 * 2**20


class _Chain(NamedTuple):
    item: "ManifestEntry"
    lines: bytes
    attachments: dict[AttachmentKey, int]
    """The size of each attachment that the lines name."""


class StoreCopy:
    """Collects bundles and stores them in groups. `result` says what became of them."""

    def __init__(self, files: StoreFiles, result: ImportResult, pipeline: Callable[[], Pipeline]) -> None:
        self.result = result
        self._files = files
        self._pipeline = pipeline
        self._waiting: dict[str, _Chain] = {}
        self._subjects: list[_Chain] = []
        """The bundles that have excerpts, which may come later."""
        self._excerpts: dict[tuple[str, str], _Chain] = {}
        self._found: dict[str, int] = {}

    def add(self, file: File) -> None:
        """Queue the bundle in a file, or each of several that were joined. Raises `Refused` or `NewerFormat`."""
        for chain in _chains(file, self._files):
            item = chain.item
            if item.excerpt:
                self._excerpts[item.id, item.head] = chain
                continue
            self._found[item.id] = max(item.events, self._found.get(item.id, 0))
            if item.excerpts:
                self._subjects.append(chain)
                continue
            if item.id in self._waiting:
                self._flush()
            self._waiting[item.id] = chain
        size = sum(len(chain.lines) + sum(chain.attachments.values()) for chain in self._waiting.values())
        if len(self._waiting) >= _BUNDLES_AT_ONCE or size >= _BYTES_AT_ONCE:
            self._flush()

    def finish(self) -> None:
        """Store the rest, and say what the copy lacks."""
        self._flush()
        unused = set(self._excerpts)
        for subject in self._subjects:
            own = [key for key in (subject.item.excerpts or {}).items() if key in self._excerpts]
            subject.item.excerpts = dict(own) or None
            self._receive([subject, *(self._excerpts[key] for key in own)])
            unused.difference_update(own)
        if unused:
            self.result.remarks.append(
                f"left out excerpts of other runs ({len(unused)}), which are imported only together with the bundle "
                "that they belong to and its manifest or receipt"
            )
        self._report_losses()

    def _report_losses(self) -> None:
        """A bundle that is shorter than the copy's ledger says gets a `gap`."""
        lost = {cid: count - self._found.get(cid, 0) for cid, count in self._files.counts.items()}
        lost = {cid: count for cid, count in lost.items() if count > 0}
        if short := [cid for cid in lost if cid in self._found]:
            self.result.remarks.append(f"its ledger counts more events than these bundles have: {' '.join(short[:5])}")
        if gaps := [_gap(cid, lost[cid]) for cid in short if self.result.bundles[cid]]:
            self.result.bundles.update(self._pipeline().write(gaps))
        if missing := len(lost) - len(short):
            self.result.remarks.append(f"{missing} of the bundles in its ledger could not be found or read")

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        if waiting:
            self._receive(list(waiting.values()))

    def _receive(self, chains: list[_Chain]) -> None:
        from crumbs_core.storage.archive import Archive, BadArchive, Manifest
        from crumbs_ingest.pipeline.receiving import receive

        manifest = Manifest(bundles=[chain.item for chain in chains], masks={})
        contents = {chain.item.id: chain.lines for chain in chains}
        attachments = self._files.read_attachments(key for chain in chains for key in chain.attachments)
        try:
            received = receive(self._pipeline(), Archive(manifest, contents, attachments))
        except BadArchive as error:
            self.result.remarks.append(str(error))
            return
        self.result.bundles.update(received.added)
        self.result.removed |= received.removed
        self.result.remarks += received.remarks


def _chains(file: File, files: StoreFiles) -> list[_Chain]:
    """A damaged line stays where it is, and a last line that is cut short counts as one."""
    from crumbs_core.storage.archive import ManifestEntry  # pydantic, which no other import needs

    lines: dict[str, list[bytes]] = {}
    ends: dict[str, dict[str, object]] = {}
    excerpts: set[str] = set()
    attachments: dict[str, dict[AttachmentKey, int]] = {}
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
            ends[cid], unplaced = {"events": len(lines[cid]), "head": str(record.get("hash"))}, []
            if record.get("excerpt"):
                excerpts.add(cid)
            elif ref := attachment_ref(record):
                attachments.setdefault(cid, {})[AttachmentKey(cid, ref.sha256)] = ref.size
    if not cid:
        raise Refused("it is a bundle that is cut short within its first event")
    lines[cid] += unplaced
    chains = []
    for cid, chain in lines.items():
        own = {"id": cid, "role": "peer", "excerpt": True if cid in excerpts else None}
        item = ManifestEntry.model_validate(files.items.get(cid, {}) | ends[cid] | own)
        chains.append(_Chain(item, b"".join(chain), attachments.get(cid, {})))
    return chains


def _gap(cid: str, lost: int) -> Draft:
    data = {"reason": "the store that it was copied from had more events of it", "lost": lost}
    return {"cid": cid, "id": "lost-in-copy", "kind": "gap", "name": "events lost", "data": data}
