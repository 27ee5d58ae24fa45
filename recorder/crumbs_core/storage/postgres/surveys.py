"""Reads a large bundle's chunks in blocks. The process keeps the surveys of the last few such bundles."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.huge_bundles import Selection
from crumbs_core.storage.large import survey as surveying
from crumbs_core.storage.large.loading import abridged_bundle
from crumbs_core.storage.large.survey import Survey, make_survey
from crumbs_core.storage.postgres.encoding import decompress

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.database import Database

_SURVEYS_KEPT = 8


class ChunkBlocks(NamedTuple):
    """Its places are seqs. A chunk belongs to the block in which it begins."""

    database: "Database"
    number: int
    events: int
    size: int

    def places(self) -> Iterator[tuple[int, int]]:
        step = max(1, self.events * surveying.BLOCK_BYTES // self.size)
        return ((start, min(start + step, self.events)) for start in range(0, self.events, step))

    def read(self, start: int, stop: int) -> bytes:
        query = "SELECT lines FROM crumbs.chunks WHERE bundle = %s AND seq > %s AND seq <= %s ORDER BY seq"
        return b"".join(decompress(lines) for (lines,) in self.database.rows(query, (self.number, start, stop)))


def load_abridged(blocks: ChunkBlocks, bundle_id: str, selection: Selection | None) -> Bundle:
    """Raises `Damaged` or `NewerFormat`."""
    # `xmin` is the transaction that wrote a row, so the sum changes when a chunk is altered or deleted.
    query = "SELECT sum(xmin::text::bigint) FROM crumbs.chunks WHERE bundle = %s"
    [(version,)] = blocks.database.rows(query, (blocks.number,))
    bundle = abridged_bundle(bundle_id, _survey(bundle_id, blocks, version), blocks, selection)
    bundle.note_losses(blocks.events)
    return bundle


@lru_cache(_SURVEYS_KEPT)
def _survey(bundle_id: str, blocks: ChunkBlocks, version: object) -> Survey:
    return make_survey(bundle_id, blocks)
