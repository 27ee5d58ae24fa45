"""Lists of bundles, search results, and the values that their filters can take."""

from dataclasses import dataclass

from crumbs_core.storage.interface import Filter
from crumbs_mcp._queries.listing import Listing, list_bundles
from crumbs_mcp._queries.search import Matches, search_events
from crumbs_mcp._render.budget import MAX_TOKENS
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.cards import BundleCard, card

MAX_FACET_VALUES = 200
_PAGE_SIZE = 50
_MAX_REPEATS = 200


@dataclass
class Facets:
    service: list[str]
    agent: list[str]
    project: list[str]
    tag: list[str]
    statuses: dict[str, int]
    """The number of bundles with each status."""
    store: str


def facets(source: Source) -> Facets:
    known = source.reader.facets(("service", "agent", "project", "tag"), MAX_FACET_VALUES)
    return Facets(
        **{field: sorted(values) for field, values in known.items()},
        statuses=source.reader.totals(Filter()).by_status,
        store=source.place,
    )


def listing(
    source: Source,
    status: str | None = None,
    tag: str | None = None,
    service: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    since: str | None = None,
    cursor: str | None = None,
) -> Listing:
    return list_bundles(
        source,
        status=status,
        tag=tag,
        service=service,
        agent=agent,
        session=session,
        since=since,
        cursor=cursor,
        limit=_PAGE_SIZE,
        max_tokens=MAX_TOKENS,
    )


def repeats(source: Source, id: str) -> list[BundleCard]:
    """Return the newest bundles that failed as this one did."""
    overview = source.bundle(id).overview
    failed = source.entries(Filter(status="failed", service=overview.service))
    alike = [entry for entry in failed if entry.overview.signature == overview.signature]
    return [card(entry.id, entry.overview) for entry in alike[:_MAX_REPEATS]]


def search(
    source: Source,
    query: str = "",
    tag: str | None = None,
    agent: str | None = None,
    project: str | None = None,
    since: str | None = None,
    cursor: str | None = None,
) -> Matches:
    return search_events(
        source,
        query,
        tag=tag,
        agent=agent,
        project=project,
        since=since,
        cursor=cursor,
        limit=_PAGE_SIZE,
        max_tokens=MAX_TOKENS,
    )
