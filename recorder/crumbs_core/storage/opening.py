"""Chooses the kind of store for what the user named."""

import os

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.interface import Store
from crumbs_core.storage.remote.store import RemoteStore


def team_url() -> str | None:
    """Return `$CRUMBS_URL`, unchecked, if it is set."""
    return os.environ.get("CRUMBS_URL", "").strip() or None


def open_store(path: str | os.PathLike[str] | None = None) -> Store:
    """Open the store to read: the path, else `$CRUMBS_URL`, else the local one. Raises `CrumbsError`."""
    return open_remote(url) if not path and (url := team_url()) else open_local(path)


def open_remote(url: str, folder: str | os.PathLike[str] | None = None) -> RemoteStore:
    """Open a server's store with the tokens in the environment. `folder` is for what stays on this machine."""
    read_token, write_token = os.environ.get("CRUMBS_READ_TOKEN"), os.environ.get("CRUMBS_WRITE_TOKEN")
    return RemoteStore(url, FileStore(folder), read_token=read_token, write_token=write_token)


def local_beside(store: Store) -> Store | None:
    """For a server's store, return this machine's own, if there is one. Imports and local runs go there."""
    return store.local if isinstance(store, RemoteStore) and store.local.exists() else None


def is_remote(store: Store) -> bool:
    """It decides what a message advises, and nothing of an analysis."""
    return isinstance(store, RemoteStore)


def open_local(path: str | os.PathLike[str] | None = None) -> Store:
    """Open a folder, which need not exist yet, or a `.zip` from `crumbs export`. Raises `CrumbsError`."""
    store = FileStore(path)
    if store.path.suffix.lower() != ".zip" or os.path.isdir(store.path):
        return store
    from crumbs_core.storage.archive_store import ArchiveStore  # imports pydantic, which is slow

    return ArchiveStore.read(store.path)


def open_folder(path: str | os.PathLike[str] | None = None) -> Store:
    """Open a folder to record into, whatever its name ends in."""
    return FileStore(path)
