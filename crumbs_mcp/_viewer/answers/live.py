"""The cheap questions by which an open page notices that something was recorded."""

from dataclasses import dataclass

from crumbs_core.storage.interface import Filter
from crumbs_mcp._source import Source


@dataclass
class StoreRevision:
    revision: str
    bundles: int | None
    """How many the store has. It is None if the revision is the known one."""


@dataclass
class Extent:
    """What a bundle's summary rests on, as far as that can grow."""

    events: int
    operation: str | None
    """For a failure, the key of its operation, since a later run of that can show that it is fixed."""
    last_run: float
    """When that operation last began, or 0."""


def revision(source: Source, known: str | None = None) -> StoreRevision:
    """As long as nothing changes, this does not open the index."""
    current = str(source.store.revision())
    if current == known:
        return StoreRevision(current, None)
    return StoreRevision(current, sum(source.reader.totals(Filter()).by_status.values()))


def extent(source: Source, id: str, operation: str | None = None) -> Extent:
    """This reads only the index, and loads no bundle."""
    overview = source.reader.overviews([id]).get(id)
    newest = source.references(operation, limit=1) if operation else []
    return Extent(overview.events if overview else 0, operation, newest[0].ts if newest else 0)
