"""Keeps an index in step with a folder: it learns from the ledger which bundles changed, and reads only what is new."""

import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

from crumbs_core.errors import NewerFormat
from crumbs_core.model.event import Event
from crumbs_core.model.lines import Line
from crumbs_core.storage.decoding import decode_event
from crumbs_core.storage.files.index_files import LOCK_WAIT_SECONDS, connect
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger, Position
from crumbs_core.storage.files.line_files import read_placed_lines
from crumbs_core.storage.index.base import FAR_FUTURE, Index
from crumbs_recorder._shared.ids import is_bundle_id

_SMALL_STORE = 1000
_LARGE_BACKLOG = 5000
_LINES_AT_ONCE = 10_000
_SECONDS_PER_TRANSACTION = 0.25
_SECONDS_WITHOUT_WAIT = 4.0
_SHORT_LOCK_WAIT_SECONDS = 1
_ENDING_BYTES = 80  # they hold the last line's hash

IndexT = TypeVar("IndexT", bound=Index)

_ChangedBundle = tuple[int, str, str | None]
"""A rank, of which the highest is read first; a bundle's id; and its path, if that is known."""


class _Progress(NamedTuple):
    """How far a bundle's file has been read. The defaults are for one that has not been read at all."""

    number: int | None = None
    offset: int = 0
    ending: bytes = b""
    """The bytes before `offset`. They tell a file that has grown from one that was replaced."""
    size: int | None = None
    modified: int | None = None
    problem: str | None = None

    def still_holds(self, path: str, status: os.stat_result) -> bool:
        edited = status.st_size == self.size and status.st_mtime_ns != self.modified
        return not edited and _bytes_before(path, self.offset) == self.ending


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
            while self._next() and began < deadline:
                with self._transaction():
                    while (task := self._next()) and time.monotonic() - began < _SECONDS_PER_TRANSACTION:
                        self._read(*task)
                began = time.monotonic()
        except sqlite3.OperationalError as error:
            if wait or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        else:
            self.current = not self._next()

    def recheck(self, bundle_id: str) -> None:
        """Look again at a bundle that changed without a record in the ledger."""
        with self._transaction():
            self._read(bundle_id, None)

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
            with suppress(FileNotFoundError):
                status = os.stat(path)
                if known.pop(bundle_id, None) != (status.st_size, status.st_mtime_ns):
                    yield status.st_mtime_ns, bundle_id, path
        yield from ((FAR_FUTURE, deleted, None) for deleted in known)

    def _read(self, bundle_id: str, path: str | None) -> None:
        """Index the next lines of one bundle, and take it off `todo` if they were its last."""
        query = "SELECT number, offset, ending, size, modified, problem FROM files WHERE id=?"
        progress = _Progress(*self.db.execute(query, (bundle_id,)).fetchone() or ())
        path = path or self._folder.find(bundle_id)
        status = _stat(path) if path else None
        if progress.number and not (path and status and progress.still_holds(path, status)):
            self._drop(progress.number)
            progress = _Progress()
        finished = self._read_on(bundle_id, path, status, progress) if path and status else True
        if finished:
            self.db.execute("DELETE FROM todo WHERE id=?", (bundle_id,))
        else:
            self.db.execute("INSERT OR IGNORE INTO todo VALUES(?, ?)", (bundle_id, path))

    def _read_on(self, bundle_id: str, path: str, status: os.stat_result, progress: _Progress) -> bool:
        """Index some lines from where the last reading stopped. Return whether they reach the file's end."""
        lines, problem = _next_lines(bundle_id, path, progress.offset)
        problem = problem or progress.problem
        finished = len(lines) < _LINES_AT_ONCE
        offset, ending = progress.offset, progress.ending
        if lines:
            start, last, _ = lines[-1]
            offset = start + len(last.raw)
            ending = last.raw[-_ENDING_BYTES:] if len(last.raw) >= _ENDING_BYTES else _bytes_before(path, offset)
        size = status.st_size if finished else None
        added = self.db.execute(
            "INSERT OR REPLACE INTO files VALUES(?, ?, ?, ?, ?, ?, ?)",
            (progress.number, bundle_id, offset, ending, size, status.st_mtime_ns, problem),
        )
        number = int(added.lastrowid or 0)
        if events := [(start, event) for start, _, event in lines if event]:
            self.index.add(number, bundle_id, events)
        if finished:
            self._reached_end(number, bundle_id, damaged=problem is not None)
        return finished

    def _drop(self, number: int) -> None:
        """Forget a bundle that is gone, or that will be read again from the start."""
        self.db.execute("DELETE FROM files WHERE number=?", (number,))

    def _reached_end(self, number: int, bundle_id: str, damaged: bool) -> None:
        """A hook for when a bundle has been read to its end."""

    def _next(self) -> tuple[str, str | None] | None:
        row = self.db.execute("SELECT id, path FROM todo ORDER BY rowid DESC LIMIT 1").fetchone()
        return (row[0], row[1]) if row else None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield


def _changes_in_ledger(ledger: Ledger, after: Position) -> Iterator[_ChangedBundle]:
    named = (str(line.record.get("bundle")) for _, line in ledger.read(after) if line.record)
    return ((order, bundle_id, None) for order, bundle_id in enumerate(filter(is_bundle_id, named)))


def _next_lines(bundle_id: str, path: str, offset: int) -> tuple[list[tuple[int, Line, Event | None]], str | None]:
    """Return some whole lines with their offsets and events, and a message if any could not be read."""
    try:
        placed = islice(read_placed_lines(path, offset), _LINES_AT_ONCE)
        lines = [(start, line, decode_event(bundle_id, line)) for start, line in placed if not line.torn]
    except NewerFormat as error:
        return [], str(error)
    except OSError as error:
        return [], f"Bundle {bundle_id} cannot be read: {error.strerror}. Check the file's permissions."
    if all(event for _, _, event in lines):
        return lines, None
    return lines, f"Bundle {bundle_id} has damaged lines, which are skipped. Its summary says which."


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _bytes_before(path: str, offset: int) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, offset - _ENDING_BYTES))
        return file.read(min(offset, _ENDING_BYTES))
    return b""
