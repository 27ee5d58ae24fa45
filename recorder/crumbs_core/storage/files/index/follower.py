"""Keeps an index in step with the bundles: it learns from the ledger which have changed, and reads only what is new."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import ClassVar

from crumbs_core.errors import NewerFormat
from crumbs_core.model.bundle import read_events
from crumbs_core.model.event import Event
from crumbs_core.storage.files.index.database import connect
from crumbs_core.storage.files.layout import Store
from crumbs_core.storage.files.ledger import Ledger, Position
from crumbs_recorder._shared.ids import is_bundle_id

_SCHEMA = """
CREATE TABLE IF NOT EXISTS position(segment, offset, hash);
CREATE TABLE IF NOT EXISTS files(
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, offset, ending, size, modified, problem
);
CREATE INDEX IF NOT EXISTS files_with_problems ON files(id) WHERE problem IS NOT NULL;
CREATE TABLE IF NOT EXISTS todo(id TEXT UNIQUE, path);
"""
_SMALL_STORE = 1000
_LARGE_BACKLOG = 5000
_LINES_AT_ONCE = 10_000
_SECONDS_PER_TRANSACTION = 0.25
_ENDING = 80  # bytes, which hold the last line's hash

_Change = tuple[int, str, str | None]
"""A rank, of which the highest is read first; a bundle's id; and its path, if that is known."""


class Index:
    """A subclass names its file and tables, and fills them in `add`.

    A bundle gets a new number whenever it is read from the start, so rows that are left under an old one do no harm
    to a query that joins `files`.
    """

    NAME: ClassVar[str]
    """The file's name. It ends in a version: change that when the tables or their contents change."""
    SCHEMA: ClassVar[str]

    def __init__(self, store: Store) -> None:
        self.store = store
        self.current = False
        """Whether it holds all that was in the store at the last `catch_up`."""
        self.db = connect(store, self.NAME)
        if not self.db.execute("PRAGMA user_version").fetchone()[0]:
            with suppress(sqlite3.OperationalError):  # another process is doing the same
                self.db.execute("PRAGMA journal_mode=WAL")
            self.db.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} {self.SCHEMA}; PRAGMA user_version=1; COMMIT")

    def add(self, number: int, bundle_id: str, events: list[tuple[int, Event]]) -> None:
        """Take in a bundle's next events, each with the offset of its line."""
        raise NotImplementedError

    def reached_end(self, number: int, bundle_id: str, damaged: bool) -> None:
        """Note that a bundle has been read to its end, and whether any of it could not be read."""

    def drop(self, number: int) -> None:
        """Forget a bundle that is gone, or will be read again."""

    def catch_up(self, wait: bool = True) -> None:
        """Read what is new, the newest first. Without `wait`, give up soon if there is much of it."""
        began = time.monotonic()
        self.db.execute(f"PRAGMA busy_timeout={120_000 if wait else 1000}")
        try:
            self._plan()
            allowed = float("inf") if wait else 0.25 if self.backlog() > _LARGE_BACKLOG else 4.0
            deadline = time.monotonic() + allowed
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

    def backlog(self) -> int:
        """How many bundles have yet to be read."""
        return int(self.db.execute("SELECT count(*) FROM todo").fetchone()[0])

    def recheck(self, bundle_id: str) -> None:
        """Look again at a bundle that has changed behind the ledger's back."""
        with self._transaction():
            self._read(bundle_id, None)

    def neighbours(self, bundle_id: str) -> list[str]:
        """The ids just before and after one, which decide how short it can be written."""
        query = "SELECT (SELECT max(id) FROM files WHERE id < ?1), (SELECT min(id) FROM files WHERE id > ?1)"
        return [other for other in self.db.execute(query, (bundle_id,)).fetchone() if other]

    def problems(self) -> list[str]:
        """A message for each bundle that could not be read, or only in part."""
        return [text for (text,) in self.db.execute("SELECT problem FROM files WHERE problem IS NOT NULL ORDER BY id")]

    def _plan(self) -> None:
        """Put the bundles that have changed on the list."""
        ledger = Ledger(self.store)
        end = ledger.end()
        # Looking at every file is cheap in a small store, and notices what was copied in or deleted by hand.
        small = not self.db.execute("SELECT 1 FROM files LIMIT 1 OFFSET ?", (_SMALL_STORE,)).fetchone()
        position = self._position()
        if position and ledger.holds(position) and (not small or self.backlog() > _SMALL_STORE):
            lines = ledger.read(position) if position != end else ()
            names = (str(line.record.get("bundle")) for _, line in lines if line.record)
            changed: Iterator[_Change] = ((order, name, None) for order, name in enumerate(filter(is_bundle_id, names)))
        else:
            changed = self._differences()
        if (first := list(islice(changed, 1))) or position != end:
            # Through a temporary table, a million changes take little memory, and hold no lock while they are found.
            self.db.executescript("DROP TABLE IF EXISTS temp.changed; CREATE TEMP TABLE changed(rank, id, path); BEGIN")
            with self.db:
                self.db.executemany("INSERT INTO changed VALUES(?, ?, ?)", chain(first, changed))
            with self._transaction():
                self.db.execute("INSERT OR REPLACE INTO todo SELECT id, path FROM changed ORDER BY rank, id")
                self.db.execute("DELETE FROM position")
                self.db.execute("INSERT INTO position VALUES(?, ?, ?)", end)

    def _differences(self) -> Iterator[_Change]:
        known = {
            name: (size, modified) for name, size, modified in self.db.execute("SELECT id, size, modified FROM files")
        }
        for name, path in self.store.walk():
            if path != (proper := self.store.bundle_path(name)) and os.path.exists(proper):
                continue  # a stray copy
            with suppress(FileNotFoundError):
                status = os.stat(path)
                if known.pop(name, None) != (status.st_size, status.st_mtime_ns):
                    yield status.st_mtime_ns, name, path
        yield from ((2**62, name, None) for name in known)

    def _read(self, bundle_id: str, path: str | None) -> None:
        """Read on in one bundle, and take it off the list if that reached its end."""
        row = self.db.execute(
            "SELECT number, offset, ending, size, modified, problem FROM files WHERE id=?", (bundle_id,)
        )
        number, offset, ending, size, modified, problem = row.fetchone() or (None, 0, b"", None, None, None)
        path = path or self.store.find(bundle_id)
        try:
            status = os.stat(path or "")
        except OSError:
            status = None
        edited = status and status.st_size == size and status.st_mtime_ns != modified
        if number and (not path or not status or edited or _bytes_before(path, offset) != ending):
            self.db.execute("DELETE FROM files WHERE number=?", (number,))
            self.drop(number)
            number, offset, ending, problem = None, 0, b"", None
        lines = []
        if path and status:
            try:
                lines = [
                    pair for pair in islice(read_events(bundle_id, path, offset), _LINES_AT_ONCE) if not pair[0].torn
                ]
            except NewerFormat as error:
                problem = str(error)
            except OSError as error:
                problem = f"Bundle {bundle_id} cannot be read: {error.strerror}. Check the file's permissions."
            events = [(line.start, event) for line, event in lines if event]
            if len(events) < len(lines):
                problem = f"Bundle {bundle_id} has damaged lines, which are skipped. Its summary says which."
            if lines:
                offset, ending = lines[-1][0].end, lines[-1][0].raw[-_ENDING:]
                ending = ending if len(ending) == _ENDING else _bytes_before(path, offset)
            size = status.st_size if len(lines) < _LINES_AT_ONCE else None
            added = self.db.execute(
                "INSERT OR REPLACE INTO files VALUES(?, ?, ?, ?, ?, ?, ?)",
                (number, bundle_id, offset, ending, size, status.st_mtime_ns, problem),
            )
            if events:
                self.add(int(added.lastrowid or 0), bundle_id, events)
            if len(lines) < _LINES_AT_ONCE:
                self.reached_end(int(added.lastrowid or 0), bundle_id, problem is not None)
        if len(lines) < _LINES_AT_ONCE:
            self.db.execute("DELETE FROM todo WHERE id=?", (bundle_id,))
        else:
            self.db.execute("INSERT OR IGNORE INTO todo VALUES(?, ?)", (bundle_id, path))

    def _next(self) -> tuple[str, str | None] | None:
        return self.db.execute("SELECT id, path FROM todo ORDER BY rowid DESC LIMIT 1").fetchone()  # type: ignore[no-any-return]

    def _position(self) -> Position | None:
        row = self.db.execute("SELECT * FROM position").fetchone()
        return Position(*row) if row and list(map(type, row)) == [int, int, str] else None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield


def _bytes_before(path: str, offset: int) -> bytes:
    """By these bytes a bundle that has grown is told from one that was replaced."""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, offset - _ENDING))
        return file.read(min(offset, _ENDING))
    return b""
