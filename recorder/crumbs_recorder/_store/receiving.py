"""Takes the bundles of an export into a store, with their hashes."""

import os
from collections import Counter
from dataclasses import dataclass, field

import orjson

from crumbs_recorder._format.archive import Archive, BadArchive, Item
from crumbs_recorder._format.lines import claimed_hash, read_lines
from crumbs_recorder._store.files import Store, private_opener
from crumbs_recorder._store.ledger import Ledger
from crumbs_recorder._store.resealing import reseal
from crumbs_recorder._store.syncing import sync
from crumbs_recorder._store.writer import Writer


@dataclass
class Receipt:
    added: Counter[str] = field(default_factory=Counter)
    """Each bundle that is now in the store, and how many of its events are new."""
    removed: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)


def receive(writer: Writer, archive: Archive) -> Receipt:
    """A bundle that an earlier export brought may grow; no other changes. `BadArchive` comes before any write."""
    store, receipt = writer.store, Receipt()
    tombstones = Ledger(store).tombstones()
    new: list[tuple[Item, list[bytes]]] = []
    for item in archive.manifest.bundles:
        if item.id in tombstones:
            receipt.removed.add(item.id)
            continue
        sealed = reseal(item.id, archive.lines(item.id), writer.masker)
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
    for item, _ in new:
        keep_receipt(store, item.model_copy(update={"commits": writer.masker.redactor.redact(item.commits)}))
    if new:
        with store.writing():
            sync([*(store.receipt_path(item.id) for item, _ in new), store.received, store.path])
    receipt.added.update(writer.adopt({item.id: lines for item, lines in new}))
    return receipt


def keep_receipt(store: Store, item: Item) -> None:
    """Keep what the manifest says of a bundle."""
    path = store.receipt_path(item.id)
    with store.writing():
        path.parent.mkdir(exist_ok=True, mode=0o700)
        with open(draft := path.with_suffix(f".{os.getpid()}"), "wb", opener=private_opener) as file:
            file.write(orjson.dumps(item.model_dump(exclude_none=True)))
        draft.replace(path)


def _continues(lines: list[bytes], hashes: list[str]) -> bool:
    return len(lines) > len(hashes) and lines[len(hashes) - 1].endswith(f'"{hashes[-1]}"}}\n'.encode())
