"""Remembers the ids of a bundle's events in bounded memory, however long the bundle is."""

import errno
import sqlite3
import weakref

IN_MEMORY = 500_000


class IdSet:
    """A set of ids, which moves them to a temporary database when there are many. Raises `OSError`."""

    def __init__(self) -> None:
        self._recent: set[str] = set()
        self._older: sqlite3.Connection | None = None

    def __contains__(self, key: str) -> bool:
        if key in self._recent or not self._older:
            return key in self._recent
        return self._older.execute("SELECT 1 FROM ids WHERE id = ?", (_bytes(key),)).fetchone() is not None

    def add(self, key: str) -> None:
        self._recent.add(key)
        if len(self._recent) >= IN_MEMORY:
            try:
                self._move_to_disk()
            except sqlite3.Error as error:
                raise OSError(errno.ENOSPC, f"a long bundle needs room in the temporary folder ({error})") from error

    def _move_to_disk(self) -> None:
        if not self._older:
            self._older = sqlite3.connect("", check_same_thread=False)
            weakref.finalize(self, self._older.close)
            self._older.executescript("PRAGMA cache_size=-32000; CREATE TABLE ids(id PRIMARY KEY) WITHOUT ROWID")
        with self._older:
            self._older.executemany("INSERT OR IGNORE INTO ids VALUES(?)", zip(map(_bytes, sorted(self._recent))))
        self._recent = set()


def _bytes(key: str) -> bytes:
    return key.encode("utf-8", "surrogatepass")
