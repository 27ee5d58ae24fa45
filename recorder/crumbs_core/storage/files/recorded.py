"""How many events the ledger records for each bundle. A file that holds fewer has lost some."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from crumbs_core.storage.files.ledger import Ledger, Position

SCHEMA = """
CREATE TABLE IF NOT EXISTS recorded(id PRIMARY KEY, events) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS recorded_up_to(segment, offset, hash);
"""


class RecordedCounts:
    """Keeps the counts in the catalog's database. Ask for a count before reading the file, which may grow meanwhile."""

    def __init__(self, db: sqlite3.Connection, ledger: Ledger) -> None:
        self._db = db
        self._ledger = ledger

    def follow(self) -> None:
        """Copy the counts from the ledger's new records."""
        if self._position() == (end := self._ledger.end()):
            return
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            if not (position := self._position()):
                self._db.execute("DELETE FROM recorded")
            self._db.executemany("INSERT OR REPLACE INTO recorded VALUES(?, ?)", self._counts(position))
            self._db.execute("DELETE FROM recorded_up_to")
            self._db.execute("INSERT INTO recorded_up_to VALUES(?, ?, ?)", end)

    def followed(self, bundle_id: str) -> int:
        """Return a bundle's count as of the last `follow`."""
        row = self._db.execute("SELECT events FROM recorded WHERE id=?", (bundle_id,)).fetchone()
        return row[0] if row and type(row[0]) is int else 0

    def current(self, bundle_id: str) -> int:
        """Return a bundle's count now. Searching the new records for one bundle is far quicker than `follow`."""
        position = self._position()
        if record := self._ledger.last_record(bundle_id, after=position):
            return _count(record)
        return self.followed(bundle_id) if position else 0

    def sweep(self) -> None:
        """Delete the rows of bundles that were removed."""
        self._db.execute("DELETE FROM recorded WHERE events = 0")

    def _counts(self, after: Position | None) -> Iterator[tuple[str, int]]:
        records = (line.record for _, line in self._ledger.read(after) if line.record)
        return ((str(record.get("bundle")), _count(record)) for record in records)

    def _position(self) -> Position | None:
        """Return how far the ledger was followed, or None if it never was, or has been replaced since."""
        position = Position.from_row(self._db.execute("SELECT * FROM recorded_up_to").fetchone())
        return position if position and self._ledger.holds(position) else None


def _count(record: dict[str, Any]) -> int:
    count = record.get("count")
    return count if record.get("op") == "append" and type(count) is int and 0 < count < 2**63 else 0
