"""Lets bundles that no store lists, such as a ticket's excerpts, appear in a reader's answers."""

import sqlite3
from collections.abc import Sequence

from crumbs_core.model.bundle import Bundle
from crumbs_core.storage.index.catalog import Catalog
from crumbs_core.storage.interface import Entry, Filter, KeyQuery, Reference, microseconds


class Overlay:
    """Indexes the bundles in memory, so it works over any store and changes none."""

    def __init__(self, bundles: Sequence[Bundle]) -> None:
        self.bundles = {bundle.id: bundle for bundle in bundles}
        self._catalog = Catalog(sqlite3.connect(":memory:", isolation_level=None))
        self._catalog.fill((bundle.id, [(0, event) for event in bundle.stored]) for bundle in self.bundles.values())

    def close(self) -> None:
        self._catalog.db.close()

    def add_references(self, found: list[Reference], query: KeyQuery) -> list[Reference]:
        """Return a reader's answer to a query as it would be with these bundles in the store."""
        direction = 1 if query.oldest_first else -1
        merged = found + self._catalog.references(query)
        merged.sort(key=lambda reference: (direction * reference.ts, reference.bundle, reference.seq))
        return merged[: query.limit]

    def add_entries(self, found: list[Entry], chosen: Filter, limit: int | None) -> list[Entry]:
        """Return a reader's list as it would be with these bundles in the store."""
        merged = found + self._catalog.entries(chosen, limit=limit)
        merged.sort(key=lambda entry: (-microseconds(entry.overview.started), entry.id))
        return merged[:limit]
