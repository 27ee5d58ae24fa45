"""Where an index lies: in the store if that can be written, else in a private temporary folder."""

import atexit
import functools
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

from crumbs_core.storage.files.layout import Store

_unwritable: set[Path] = set()


def connect(store: Store, name: str) -> sqlite3.Connection:
    """Open an index's file. Asking about a store that does not exist creates nothing."""
    if not store.bundles.is_dir():
        return sqlite3.connect(":memory:", isolation_level=None)
    try:
        path = _private_file(_folder(store), name)
    except OSError:
        avoid_store(store)
        path = _private_file(_folder(store), name)
    database = sqlite3.connect(path, isolation_level=None, timeout=120)
    database.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-32000")
    return database


def avoid_store(store: Store) -> None:
    """From now on keep this store's indexes in the temporary folder."""
    _unwritable.add(store.path)


def discard_indexes(store: Store) -> None:
    """Delete a store's indexes. The next question builds them again."""
    folder = _folder(store)
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        avoid_store(store)


def _folder(store: Store) -> Path:
    return _temporary_folder(store.path) if store.path in _unwritable else store.index


def _private_file(folder: Path, name: str) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{name}.db"
    if not path.exists():  # closing a descriptor of an open database would drop this process's locks on it
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    if not (os.access(path, os.W_OK) and os.access(folder, os.W_OK)):
        raise PermissionError(path)
    return path


@functools.cache
def _temporary_folder(store: Path) -> Path:
    folder = tempfile.mkdtemp(prefix="crumbs-index-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
