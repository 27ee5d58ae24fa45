"""Opens a folder's indexes when they are needed, and replaces them when they are damaged."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from crumbs_core.errors import StoreError
from crumbs_core.storage.files.catalog_follower import CatalogFollower
from crumbs_core.storage.files.follower import Follower
from crumbs_core.storage.files.index_files import LOCK_WAIT_SECONDS, discard_indexes, use_temporary_folder
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.index.base import Index
from crumbs_core.storage.index.catalog import Catalog

STALE_SHARE = 0.2

IndexT = TypeVar("IndexT", bound=Index)
T = TypeVar("T")


class Indexes:
    """The indexes of one reader. Use them only inside `recovering`."""

    def __init__(self, folder: StoreFolder) -> None:
        self._folder = folder
        self._catalog: CatalogFollower | None = None
        self._followers: dict[type[Index], Follower[Any]] = {}
        self.incomplete = False
        """Whether an index was handed out before it had all bundles."""

    @property
    def catalog(self) -> CatalogFollower:
        if not self._catalog:
            self._catalog = self._followers[Catalog] = CatalogFollower(self._folder)
        return self._catalog

    def caught_up(self, kind: type[IndexT], wait: bool) -> IndexT:
        """Return an index that is up to date or, without `wait`, as far as it gets in a moment."""
        if kind not in self._followers:
            self._followers[kind] = self.catalog if issubclass(kind, Catalog) else Follower(self._folder, kind)
        follower: Follower[IndexT] = self._followers[kind]
        follower.catch_up(wait)
        if not follower.current:
            self.incomplete = True
        return follower.index

    def any_current(self) -> Follower[Any] | None:
        """Return an index that is open and knows every bundle, if there is one."""
        return next((follower for follower in self._followers.values() if follower.current), None)

    def recovering(self, work: Callable[[], T]) -> T:
        """Call a function that uses the indexes. If SQLite fails, rebuild them: in the store first, then outside it."""
        remedies = [discard_indexes, use_temporary_folder]
        while True:
            try:
                return work()
            except sqlite3.DatabaseError as error:
                self.close()
                if not remedies:
                    message = f"The index of {self._folder.path} cannot be built: {error}. Is the disk full?"
                    raise StoreError(message) from error
                remedies.pop(0)(self._folder)
            except OSError as error:
                raise self._folder.unreadable(error) from error

    def compact(self) -> None:
        """The catalog deletes its stale rows. The other indexes cannot, so they are deleted when many are stale."""
        self.catalog.sweep()
        remaining = self.catalog.db.execute("SELECT count(*) FROM files").fetchone()[0]
        for path in self._folder.index.glob("*.db"):
            if path.stem != Catalog.NAME and _bundles_ever_read(path) * (1 - STALE_SHARE) >= remaining:
                for part in path.parent.glob(f"{path.name}*"):
                    part.unlink(missing_ok=True)

    def close(self) -> None:
        self._catalog = None
        while self._followers:
            self._followers.popitem()[1].db.close()


def _bundles_ever_read(index_file: Path) -> int:
    with closing(sqlite3.connect(index_file, timeout=LOCK_WAIT_SECONDS)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").fetchone():
            return 0  # the importers' cache, which lies in the same folder
        return int(database.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'files'").fetchone()[0] or 0)
