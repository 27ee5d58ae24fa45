"""Chooses the kind of store for what the user named."""

import os

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.interface import Store


def open_store(path: str | os.PathLike[str] | None = None) -> Store:
    """Open a folder, which need not exist yet, or a `.zip` from `crumbs export`. Raises `CrumbsError`."""
    store = FileStore(path)
    if store.path.suffix.lower() != ".zip" or os.path.isdir(store.path):
        return store
    from crumbs_core.storage.archive_store import ArchiveStore  # imports pydantic, which is slow

    return ArchiveStore.read(store.path)


def open_folder(path: str | os.PathLike[str] | None = None) -> Store:
    """Open a folder to record into, whatever its name ends in."""
    return FileStore(path)
