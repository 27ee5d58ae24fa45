"""What earlier imports found out. It is a cache beside the index: without it an import is slower, and no different."""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import orjson

from crumbs_core.errors import StoreError
from crumbs_core.storage.interface import Store

_SAVED_AT_ONCE = 50
_SETUP = """
PRAGMA synchronous=OFF;
CREATE TABLE IF NOT EXISTS files (path PRIMARY KEY, stamp, bundles) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS openings (event, bundle, PRIMARY KEY (event, bundle));
"""


def bundles_sharing(
    store: Store, bundle: str, openings: Collection[str], stored: Iterable[tuple[str, str]]
) -> list[str]:
    """Note the events with which a copy of a run can begin, and return the other bundles that have one of them.

    `stored` yields such an event and its bundle for all stored runs. It is read only if the cache is empty.
    """
    with _transaction(store) as database:
        rows = [(opening, bundle) for opening in openings]
        if not database.execute("SELECT 1 FROM openings").fetchone():
            rows = [*stored, *rows]
        database.executemany("INSERT OR IGNORE INTO openings VALUES (?, ?)", rows)
        query = "SELECT bundle FROM openings WHERE event = ? AND bundle != ? ORDER BY rowid"
        others = [other for opening in openings for (other,) in database.execute(query, (opening, bundle))]
    return list(dict.fromkeys(others))


@contextmanager
def _transaction(store: Store) -> Iterator[sqlite3.Connection]:
    """One transaction. It holds ids and digests, and nothing that was recorded."""
    with closing(_connect(store)) as database, database:
        yield database


def _connect(store: Store) -> sqlite3.Connection:
    for _ in range(2):
        with suppress(StoreError), store.local_folder("cache") as folder:
            path = folder / "imports.db"
            if not path.exists():
                path.touch(0o600)
            with suppress(sqlite3.Error):
                return _set_up(path)
            path.unlink()
    return _set_up(":memory:")


def _set_up(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    try:
        database.executescript(_SETUP)
    except sqlite3.Error:
        database.close()
        raise
    return database


class ImportCache:
    """The files that were imported whole, so that one which has not changed since need not be read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: list[tuple[bytes, str, bytes]] = []
        self._release = version("crumbs-mcp")
        with _transaction(store) as database:
            self._files = {path: rest for path, *rest in database.execute("SELECT path, stamp, bundles FROM files")}

    def bundles(self, path: Path, now: str) -> list[str]:
        """The bundles of a file whose stamp is as it was, if none of them has been deleted or shortened."""
        then, listed = self._files.get(self._key(path), ("", b""))
        sizes = orjson.loads(listed) if now == then != "" else {}
        stored = self._sizes(sizes)
        return list(sizes) if all(stored.get(bundle, 0) >= size for bundle, size in sizes.items()) else []

    def note(self, path: Path, then: str, bundles: list[str]) -> None:
        """`then` is the file's stamp from before it was read."""
        stored = self._sizes(bundles)
        key, listed = self._key(path), orjson.dumps({bundle: stored.get(bundle) or 1 for bundle in bundles})
        self._files[key] = [then, listed]
        self._unsaved.append((key, then, listed))
        if len(self._unsaved) >= _SAVED_AT_ONCE:
            self.save()

    def save(self) -> None:
        rows, self._unsaved = self._unsaved, []
        if rows:
            with suppress(sqlite3.Error), _transaction(self._store) as database:
                database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", rows)

    def _key(self, path: Path) -> bytes:
        """A later release may get more out of the same file."""
        return sha256(self._release.encode() + os.fsencode(path.absolute())).digest()[:16]

    def _sizes(self, bundles: Collection[str]) -> dict[str, int]:
        with closing(self._store.reader()) as reader:
            return reader.sizes(bundles)
