"""One project of a database as a `Store`."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING, NoReturn

from crumbs_core.errors import StoreError
from crumbs_core.storage.interface import Reader, Writer
from crumbs_core.storage.postgres.reader import PostgresReader
from crumbs_core.storage.postgres.tallies import revision_query
from crumbs_core.storage.postgres.writer import PostgresWriter
from crumbs_core.storage.words import masks_by_term
from crumbs_recorder._shared.location import project_root

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.database import Database


class PostgresStore:
    """Get one from `Database.project`. `number` is the project's in the tables."""

    read_only = False

    def __init__(self, database: "Database", number: int, name: str, key: str) -> None:
        self.database = database
        self.number = number
        self.name = name
        self.place = f"project {name}"
        self.path = project_root() / ".crumbs"
        """It only leads to the settings. Nothing is written there."""
        self._key = key

    def key(self) -> str | None:
        return os.environ.get("CRUMBS_KEY") or self._key

    def masks(self, terms: list[str]) -> list[list[str]]:
        return masks_by_term(terms, self.key())

    def revision(self) -> object:
        return self.database.rows(*revision_query(self.number))[0][0]

    def reader(self, *, cache: bool = False) -> Reader:
        return PostgresReader(self, cache=cache)

    def exists(self) -> bool:
        return True

    def writer(self) -> Writer:
        return PostgresWriter(self)

    def check_appendable(self, ids: Collection[str]) -> None:
        """Every stored bundle can be added to."""

    def local_folder(self, purpose: str) -> NoReturn:
        raise StoreError(f"The {self.place} is in a database, and keeps nothing on this machine.")
