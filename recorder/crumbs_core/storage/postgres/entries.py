"""The ids of a bundle's stored events (see `chain.entries_of`), as digests.

A short bundle keeps them in its row. A long one keeps them in a table, of which only those in question are read.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import Any

from crumbs_core.storage.postgres.encoding import digest
from crumbs_core.storage.postgres.rows import columns_of

_MOST_IN_ROW = 64
_AMONG = """
SELECT found.* FROM unnest(%b::bigint[], %b::bigint[]) asked(bundle, digest),
LATERAL (SELECT * FROM crumbs.entries WHERE bundle = asked.bundle AND digest = asked.digest OFFSET 0) found
"""


class Digests:
    """Those of one bundle. `in_row` is the column `entries`."""

    def __init__(self, in_row: bytes | None) -> None:
        self.in_table = in_row is None
        self.known: set[int] = set(struct.unpack(f">{len(in_row) // 8}q", in_row)) if in_row else set()
        self._added: set[int] = set()

    def __contains__(self, entry: str) -> bool:
        number = digest(entry)
        return number in self.known or number in self._added

    def add(self, entry: str) -> None:
        self._added.add(digest(entry))

    def stored_form(self) -> tuple[bytes | None, set[int]]:
        """Return the column's new value, and the digests to add to the table."""
        if self.in_table:
            return None, self._added - self.known
        every = self.known | self._added
        return (None, every) if len(every) > _MOST_IN_ROW else (struct.pack(f">{len(every)}q", *every), set())


def entries_query(asked: Mapping[int, Iterable[str]]) -> tuple[str, list[list[Any]]] | None:
    """Return the query for the bundle and digest of those entries that the table has, by the bundles' numbers."""
    pairs = [(number, digest(entry)) for number, entries in asked.items() for entry in entries]
    return (_AMONG, columns_of(pairs)) if pairs else None
