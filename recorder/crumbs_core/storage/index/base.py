"""What all indexes share."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from crumbs_core.model.event import Event

NO_LIMIT = -1
FAR_FUTURE = 2**62
_ROWS_PER_STATEMENT = 50

PlacedEvent = tuple[int, Event]
"""The byte offset of an event's line in its bundle, and the event."""
NextEvents = tuple[int, str, list[PlacedEvent]]
"""A bundle's number and id, and its next events."""


class Index(ABC):
    """Some tables in a database whose table `files` gives each bundle's id a number.

    A bundle gets a new number whenever it is read from the start, so rows that are left under an old number do no harm
    to a query that joins `files`.
    """

    NAME: ClassVar[str]
    """The name of its file. It ends in a version, which must change whenever the tables or their contents do."""
    SCHEMA: ClassVar[str]

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @abstractmethod
    def add(self, number: int, bundle_id: str, events: list[PlacedEvent]) -> None:
        """Index a bundle's next events."""

    def add_many(self, bundles: list[NextEvents]) -> None:
        """As `add`, for different bundles."""
        for number, bundle_id, events in bundles:
            self.add(number, bundle_id, events)

    def fill(self, bundles: Iterable[tuple[str, list[PlacedEvent]]]) -> None:
        """Create the tables in an empty database in memory, and index bundles that will never change."""
        self.db.executescript(
            "PRAGMA temp_store=MEMORY; BEGIN;"
            f"CREATE TABLE files(number INTEGER PRIMARY KEY, id TEXT UNIQUE); {self.SCHEMA}"
        )
        with self.db:
            for number, (bundle_id, events) in enumerate(bundles, 1):
                self.db.execute("INSERT INTO files VALUES(?, ?)", (number, bundle_id))
                if events:
                    self.add(number, bundle_id, events)


def insert_many(db: sqlite3.Connection, insert: str, columns: int, values: list[object]) -> None:
    """Insert rows whose values follow each other in one list. Many to a statement take half the time of one to each."""
    row, at_once = f"({','.join('?' * columns)})", columns * _ROWS_PER_STATEMENT
    whole = len(values) - len(values) % at_once
    many = (values[start : start + at_once] for start in range(0, whole, at_once))
    db.executemany(f"{insert} VALUES {','.join([row] * _ROWS_PER_STATEMENT)}", many)
    rest = (values[start : start + columns] for start in range(whole, len(values), columns))
    db.executemany(f"{insert} VALUES {row}", rest)


def sql_limit(limit: int | None) -> int:
    return NO_LIMIT if limit is None else limit
