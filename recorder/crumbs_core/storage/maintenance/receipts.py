"""What an export brings besides its bundles: each one's entry of the manifest, and excerpts of other runs."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Set
from pathlib import Path
from typing import NamedTuple

import orjson

from crumbs_core.storage.archive import ManifestEntry
from crumbs_core.storage.files.layout import StoreFolder, private_opener
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.folder import folder_of


class Receipt(NamedTuple):
    item: ManifestEntry
    excerpts: Mapping[str, bytes]
    """The lines of each excerpt that came with the bundle."""


def has_receipt(store: Store, cid: str) -> bool:
    """Whether a bundle came from an export or from a copy of another store."""
    return folder_of(store).receipt_path(cid).exists()


def forgotten_ids(store: Store) -> Set[str]:
    """The bundles of which not even an excerpt may come back."""
    return Ledger(folder_of(store)).forgotten()


def keep_receipts(store: Store, receipts: Iterable[Receipt]) -> None:
    """Store receipts durably, each in place of the bundle's earlier one."""
    folder = folder_of(store)
    with folder.writing():
        if written := [path for receipt in receipts for path in _write(folder, receipt)]:
            sync({*written, *(path.parent for path in written), folder.path})


def drop_excerpts(store: Store, ids: Collection[str]) -> None:
    """Delete the excerpts of some runs, whichever bundles they came with."""
    folder = folder_of(store)
    with folder.writing():
        for cid, path in folder.walk_excerpts():
            if cid in ids:
                os.unlink(path)


def _write(folder: StoreFolder, receipt: Receipt) -> list[Path]:
    excerpts_folder = folder.received / receipt.item.id
    files = {excerpts_folder / f"{cid}.jsonl": lines for cid, lines in receipt.excerpts.items()}
    files[folder.receipt_path(receipt.item.id)] = orjson.dumps(receipt.item.model_dump(exclude_none=True))
    folder.received.mkdir(exist_ok=True, mode=0o700)
    shutil.rmtree(excerpts_folder, ignore_errors=True)
    for path, content in files.items():
        path.parent.mkdir(exist_ok=True, mode=0o700)
        temporary = path.with_suffix(f".{os.getpid()}")
        with open(temporary, "wb", opener=private_opener) as file:
            file.write(content)
        temporary.replace(path)
    return list(files)
