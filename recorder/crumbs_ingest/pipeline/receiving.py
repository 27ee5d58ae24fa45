"""Takes the bundles of an export into a store, with their hashes."""

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from crumbs_core.model.lines import claimed_hash, read_lines
from crumbs_core.storage.archive import Archive, BadArchive, Item
from crumbs_core.storage.files.layout import private_opener
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.files.syncing import sync
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_ingest.pipeline.resealing import reseal


@dataclass
class Receipt:
    added: Counter[str] = field(default_factory=Counter)
    """Each bundle that is now in the store, and how many of its events are new."""
    removed: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)


def receive(pipeline: Pipeline, archive: Archive) -> Receipt:
    """A bundle that an earlier export brought may grow; no other changes. `BadArchive` comes before any write."""
    store, receipt = pipeline.store, Receipt()
    ledger = Ledger(store)
    tombstones = ledger.tombstones()
    new: list[tuple[Item, list[bytes]]] = []
    for item in archive.manifest.bundles:
        if item.excerpt:
            continue
        if item.id in tombstones:
            receipt.removed.add(item.id)
            continue
        sealed = reseal(item.id, archive.lines(item.id), pipeline.masker)
        path = store.find(item.id)
        own = [claimed_hash(line) for line in read_lines(path) if not line.torn] if path else []
        if {sealed.head, item.head, item.original_head}.intersection(own):
            receipt.added[item.id] = 0
        elif not own or (store.receipt_path(item.id).exists() and _continues(sealed.lines, own)):
            receipt.added[item.id] = 0
            new.append((item, sealed.lines))
            if sealed.masked:
                receipt.remarks.append(f"this project's rules masked more in bundle {item.id}, so it is sealed anew")
        elif item.role == "subject":
            raise BadArchive(
                f"the store has a different bundle with the id {item.id}; read the file in place with --dir"
            )
        else:
            receipt.remarks.append(f"left out bundle {item.id}: the store has a different one with that id")
    items = {item.id: item for item in archive.manifest.bundles}
    wanted = {cid for item, _ in new for cid in item.excerpts or ()} - ledger.forgotten() - receipt.added.keys()
    excerpts = {cid: reseal(cid, archive.lines(cid), pipeline.masker) for cid in wanted if not store.find(cid)}
    written = []
    for item in [*(item for item, _ in new), *(items[cid] for cid in excerpts if items[cid].commits)]:
        own_excerpts = {cid: excerpts[cid] for cid in item.excerpts or () if cid in excerpts}
        changes = {
            "commits": pipeline.masker.redactor.redact(item.commits),
            "excerpts": {cid: sealed.head for cid, sealed in own_excerpts.items()} or None,
        }
        contents = {cid: b"".join(sealed.lines) for cid, sealed in own_excerpts.items()}
        written += keep_receipt(store, item.model_copy(update=changes), contents)
    with store.writing():
        sync({*written, *(path.parent for path in written), *([store.path] if written else [])})
    receipt.added.update(pipeline.writer.adopt({item.id: lines for item, lines in new}))
    with store.writing():
        for cid, path in store.walk_excerpts():
            if cid in receipt.added:  # the whole bundle replaces it
                os.unlink(path)
    return receipt


def keep_receipt(store: FileStore, item: Item, contents: Mapping[str, bytes]) -> list[Path]:
    """Keep what the manifest says of a bundle, and its excerpts from among `contents`. Returns the files."""
    folder = store.received / item.id
    files = {folder / f"{cid}.jsonl": contents[cid] for cid in item.excerpts or ()}
    files[store.receipt_path(item.id)] = orjson.dumps(item.model_dump(exclude_none=True))
    with store.writing():
        store.received.mkdir(exist_ok=True, mode=0o700)
        shutil.rmtree(folder, ignore_errors=True)  # those of an earlier export
        for path, content in files.items():
            path.parent.mkdir(exist_ok=True, mode=0o700)
            with open(draft := path.with_suffix(f".{os.getpid()}"), "wb", opener=private_opener) as file:
                file.write(content)
            draft.replace(path)
    return list(files)


def _continues(lines: list[bytes], hashes: list[str]) -> bool:
    return len(lines) > len(hashes) and lines[len(hashes) - 1].endswith(f'"{hashes[-1]}"}}\n'.encode())
