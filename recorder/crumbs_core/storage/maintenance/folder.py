"""The folder behind a store."""

import os
import shutil
from collections import defaultdict
from pathlib import Path

from crumbs_core.errors import StoreError
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.interface import Store

_LITTLE_ROOM = 100 * 2**20


def folder_of(store: Store) -> StoreFolder:
    if not isinstance(store, StoreFolder):
        raise StoreError(f"{store.path} is an export, which is only read. `crumbs import` takes it into a store.")
    return store


def is_own_file(store: Store, path: Path) -> bool:
    """Whether writing to a path could damage the store."""
    if not isinstance(store, StoreFolder):
        return False
    return any(path.resolve().is_relative_to(own.resolve()) for own in (store.bundles, store.attachments, store.ledger))


def check_writable(store: Store) -> None:
    """Raise `StoreError` if events could not be stored. Creates nothing."""
    folder = folder_of(store)
    nearest = next(path for path in (folder.path, *folder.path.parents) if os.path.exists(path))
    needed = [nearest, *filter(os.path.exists, (folder.bundles, folder.attachments, folder.ledger))]
    if not all(path.is_dir() and os.access(path, os.W_OK | os.X_OK) for path in needed):
        raise StoreError(
            f"{nearest} is no folder that can be written, so nothing is recorded. Fix it, or set CRUMBS_DIR."
        )
    if shutil.disk_usage(nearest).free < _LITTLE_ROOM:
        raise StoreError(
            "The disk has less than 100 MB free, and events will be lost when it is full. Free some space."
        )


def bundle_files(folder: StoreFolder) -> dict[str, list[str]]:
    """The files of each bundle. There is more than one only where someone has copied it."""
    files = defaultdict(list)
    for cid, path in folder.walk():
        files[cid].append(path)
    return dict(files)
