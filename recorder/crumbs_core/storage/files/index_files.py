"""Where an index's file lies: in the store if that can be written, else in a private temporary folder."""

import atexit
import functools
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

from crumbs_core.storage.files.layout import StoreFolder

LOCK_WAIT_SECONDS = 120

_unwritable: set[Path] = set()


def connect(store: StoreFolder, name: str) -> sqlite3.Connection:
    """Open an index's file. For a store that does not exist, this creates nothing."""
    if not store.bundles.is_dir():
        return sqlite3.connect(":memory:", isolation_level=None)
    try:
        path = _private_file(_index_folder(store), name)
    except OSError:
        use_temporary_folder(store)
        path = _private_file(_index_folder(store), name)
    database = sqlite3.connect(path, isolation_level=None, timeout=LOCK_WAIT_SECONDS)
    database.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-32000")
    return database


def use_temporary_folder(store: StoreFolder) -> None:
    """Keep this store's indexes in a temporary folder for the rest of the process."""
    _unwritable.add(store.path)


def discard_indexes(store: StoreFolder) -> None:
    """Delete a store's indexes. The next question builds them again."""
    folder = _index_folder(store)
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        use_temporary_folder(store)


def _index_folder(store: StoreFolder) -> Path:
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
