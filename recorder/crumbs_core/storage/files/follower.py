"""Keeps an index in step with a folder: it learns from the ledger which bundles changed, and reads only what is new."""

import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeVar

from crumbs_core.storage.files.index_files import LOCK_WAIT_SECONDS, connect
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger, Position
from crumbs_core.storage.files.progress import Progress, read_on
from crumbs_core.storage.index.base import FAR_FUTURE, Index, PlacedEvent
from crumbs_core.storage.ledgers import REMOVALS
from crumbs_recorder._shared.ids import is_bundle_id

_SMALL_STORE = 1000
_LARGE_BACKLOG = 5000
_BUNDLES_AT_ONCE = 250
_BYTES_AT_ONCE = 2**19
_SECONDS_PER_TRANSACTION = 0.25
_SECONDS_WITHOUT_WAIT = 4.0
_SHORT_LOCK_WAIT_SECONDS = 1
_UNREAD = Progress()
_REMOVED = ""
"""The path of a bundle that is known to be removed. A search for it would list a folder of thousands."""

IndexT = TypeVar("IndexT", bound=Index)

_ChangedBundle = tuple[int, str, str | None]
"""A rank, of which the highest is read first; a bundle's id; and its path, if that is known."""


class Reading(NamedTuple):
    """What was read of one bundle."""

    number: int
    id: str
    events: list[PlacedEvent]
    progress: Progress


class Follower(Generic[IndexT]):
    """Several processes may follow into one database. They share the list of bundles to read, the table `todo`."""

    SCHEMA = """
    CREATE TABLE IF NOT EXISTS position(segment, offset, hash);
    CREATE TABLE IF NOT EXISTS files(
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, offset, ending, size, modified, problem
    );
    CREATE INDEX IF NOT EXISTS files_with_problems ON files(id) WHERE problem IS NOT NULL;
    CREATE TABLE IF NOT EXISTS todo(id TEXT UNIQUE, path);
    """

    def __init__(self, folder: StoreFolder, kind: type[IndexT]) -> None:
        self._folder = folder
        self.db = connect(folder, kind.NAME)
        self.index = kind(self.db)
        self.started = False
        self.current = False
        """Whether the index holds all that was in the store at the last `catch_up`."""
        if not self.db.execute("PRAGMA user_version").fetchone()[0]:
            with suppress(sqlite3.OperationalError):  # another process is doing the same
                self.db.execute("PRAGMA journal_mode=WAL")
            self.db.executescript(f"BEGIN IMMEDIATE; {self.SCHEMA} {kind.SCHEMA}; PRAGMA user_version=1; COMMIT")

    def catch_up(self, wait: bool = True) -> None:
        """Read what is new, the newest first, unless that was done already. Without `wait`, try once and briefly."""
        if self.current or (self.started and not wait):
            return
        self.started = True
        began = time.monotonic()
        self.db.execute(f"PRAGMA busy_timeout={1000 * (LOCK_WAIT_SECONDS if wait else _SHORT_LOCK_WAIT_SECONDS)}")
        try:
            self._queue_changes()
            deadline = math.inf if wait else time.monotonic() + self._seconds_allowed()
            while self._has_backlog() and began < deadline:
                with self._transaction():
                    while self._has_backlog() and time.monotonic() - began < _SECONDS_PER_TRANSACTION:
                        self._read_next(_BUNDLES_AT_ONCE)
                began = time.monotonic()
        except sqlite3.OperationalError as error:
            if wait or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        else:
            self.current = not self._has_backlog()

    def recheck(self, bundle_id: str) -> None:
        """Look again at a bundle that changed without a record in the ledger."""
        with self._transaction():
            self.db.execute("INSERT OR REPLACE INTO todo VALUES(?, NULL)", (bundle_id,))
            self._read_next(1)

    def neighbours(self, bundle_id: str) -> list[str]:
        """Return the ids just before and after one in sort order."""
        query = "SELECT (SELECT max(id) FROM files WHERE id < ?1), (SELECT min(id) FROM files WHERE id > ?1)"
        return [other for other in self.db.execute(query, (bundle_id,)).fetchone() if other]

    def problems(self) -> list[str]:
        return [text for (text,) in self.db.execute("SELECT problem FROM files WHERE problem IS NOT NULL ORDER BY id")]

    def _seconds_allowed(self) -> float:
        """A backlog that cannot be finished in time is not worth a long wait."""
        return _SECONDS_PER_TRANSACTION if self._backlog() > _LARGE_BACKLOG else _SECONDS_WITHOUT_WAIT

    def _backlog(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM todo").fetchone()[0])

    def _queue_changes(self) -> None:
        """Add the bundles that have changed to `todo`."""
        ledger = Ledger(self._folder)
        end = ledger.end()
        # Looking at every file is cheap in a small store, and notices what was copied in or deleted by hand.
        small = not self.db.execute("SELECT 1 FROM files LIMIT 1 OFFSET ?", (_SMALL_STORE,)).fetchone()
        position = Position.from_row(self.db.execute("SELECT * FROM position").fetchone())
        if position and ledger.holds(position) and (not small or self._backlog() > _SMALL_STORE):
            changed = _changes_in_ledger(ledger, position) if position != end else iter(())
        else:
            changed = self._changes_on_disk()
        first = list(islice(changed, 1))
        if first or position != end:
            # Through a temporary table, a million changes take little memory, and hold no lock while they are found.
            self.db.executescript("DROP TABLE IF EXISTS temp.changed; CREATE TEMP TABLE changed(rank, id, path); BEGIN")
            with self.db:
                self.db.executemany("INSERT INTO changed VALUES(?, ?, ?)", chain(first, changed))
            with self._transaction():
                self.db.execute("INSERT OR REPLACE INTO todo SELECT id, path FROM changed ORDER BY rank, id")
                self.db.execute("DELETE FROM position")
                self.db.execute("INSERT INTO position VALUES(?, ?, ?)", end)

    def _changes_on_disk(self) -> Iterator[_ChangedBundle]:
        rows = self.db.execute("SELECT id, size, modified FROM files")
        known = {bundle_id: (size, modified) for bundle_id, size, modified in rows}
        for bundle_id, path in self._folder.walk():
            proper = self._folder.bundle_path(bundle_id)
            if path != proper and os.path.exists(proper):
                continue  # a stray copy
            try:
                status = os.stat(path)
            except FileNotFoundError:
                continue
            if known.pop(bundle_id, None) != (status.st_size, status.st_mtime_ns):
                yield status.st_mtime_ns, bundle_id, None if path == proper else path
        yield from ((FAR_FUTURE, deleted, _REMOVED) for deleted in known)

    def _read_next(self, bundles: int) -> None:
        """Index the next lines of the bundles at the top of `todo`, and take off those that have no more."""
        query = (
            "SELECT todo.rowid, id, path, number, offset, ending, size, modified, problem"
            " FROM todo LEFT JOIN files USING(id) ORDER BY todo.rowid DESC LIMIT ?"
        )
        (last_number,) = self.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'files'").fetchone() or (0,)
        readings, size, done_from = [], 0, FAR_FUTURE
        for task in self.db.execute(query, (bundles,)).fetchall():
            place, bundle_id, path, number = task[:4]
            if path == _REMOVED and not os.path.exists(self._folder.bundle_path(bundle_id)):
                if number:
                    self._drop(number)
                done_from = place
                continue
            if number and not (path := self._path_if_only_grown(number, bundle_id, path, task[4:])):
                number = None
            before = Progress(*task[4:]) if number else _UNREAD
            if found := self._read_file(bundle_id, path, before):
                events, progress = found
                last_number += not number
                readings.append(Reading(number or last_number, bundle_id, events, progress))
                size += progress.offset - before.offset
                if progress.size is None:
                    break
            elif number:
                self._drop(number)
            done_from = place
            if size >= _BYTES_AT_ONCE:
                break
        rows = [(number, bundle_id, *progress) for number, bundle_id, _, progress in readings]
        self.db.executemany("INSERT OR REPLACE INTO files VALUES(?, ?, ?, ?, ?, ?, ?)", rows)
        self._take(readings)
        self.db.execute("DELETE FROM todo WHERE rowid >= ?", (done_from,))

    def _path_if_only_grown(self, number: int, bundle_id: str, path: str | None, stored: tuple[Any, ...]) -> str | None:
        """Return the path of a bundle that was read before. If it is gone or was replaced, forget what was read."""
        path = path or self._folder.find(bundle_id)
        if path and Progress(*stored).still_holds(path):
            return path
        self._drop(number)
        return None

    def _read_file(
        self, bundle_id: str, path: str | None, before: Progress
    ) -> tuple[list[PlacedEvent], Progress] | None:
        if found := read_on(bundle_id, path or self._folder.bundle_path(bundle_id), before):
            return found
        elsewhere = self._folder.find(bundle_id)
        return read_on(bundle_id, elsewhere, before) if elsewhere else None

    def _take(self, readings: list[Reading]) -> None:
        self.index.add_many([(number, bundle_id, events) for number, bundle_id, events, _ in readings if events])

    def _drop(self, number: int) -> None:
        """Forget a bundle that is gone, or that will be read again from the start."""
        self.db.execute("DELETE FROM files WHERE number=?", (number,))

    def _has_backlog(self) -> bool:
        return bool(self.db.execute("SELECT 1 FROM todo LIMIT 1").fetchone())

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield


def _changes_in_ledger(ledger: Ledger, after: Position) -> Iterator[_ChangedBundle]:
    for order, (_, line) in enumerate(ledger.read(after)):
        if line.record and is_bundle_id(bundle_id := str(line.record.get("bundle"))):
            yield order, bundle_id, _REMOVED if line.record.get("op") in REMOVALS else None
