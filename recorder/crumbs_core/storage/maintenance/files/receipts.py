"""What an export brings besides its bundles: each one's entry of the manifest, and excerpts of other runs."""

import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

import orjson

from crumbs_core.storage.files.layout import StoreFolder, private_opener
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.maintenance.interface import Receipt


def keep_receipts(folder: StoreFolder, receipts: Iterable[Receipt]) -> None:
    with folder.writing():
        if written := [path for receipt in receipts for path in _write(folder, receipt)]:
            sync({*written, *(path.parent for path in written), folder.path})


def drop_excerpts(folder: StoreFolder, ids: Collection[str]) -> None:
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
