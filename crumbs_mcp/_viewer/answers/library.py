"""Lists of bundles, and the values that their filters can take."""

from dataclasses import dataclass, replace
from typing import cast

from crumbs_core.errors import CrumbsError
from crumbs_core.model.overview import STATUSES
from crumbs_core.storage.interface import microseconds
from crumbs_mcp._debugging.standing.wording import row_text
from crumbs_mcp._queries.filters import Filters, read_filters
from crumbs_mcp._queries.listing import BundleRow, list_bundles
from crumbs_mcp._queries.paging import next_cursor, read_cursor
from crumbs_mcp._render.budget import MAX_TOKENS
from crumbs_mcp._render.parts import Part, parts
from crumbs_mcp._render.quoting import name
from crumbs_mcp._source import SHORT_ID, Source
from crumbs_mcp._viewer.answers.cards import BundleCard, card

MAX_FACET_VALUES = 200
PAGE_SIZE = 50
_PROBLEMS_SHOWN = 3


@dataclass
class Facets:
    environment: list[str]
    route: list[str]
    service: list[str]
    agent: list[str]
    project: list[str]
    tag: list[str]
    empty: bool
    store: str
    dir_option: str
    """What makes a command use this store, wherever it is run. It is empty for a team's store."""


@dataclass
class ListedBundle:
    row: BundleRow
    remark: list[Part]
    """Its finding, where its failure stands, or what it is a rerun of."""


@dataclass
class LibraryAnswer:
    bundles: list[ListedBundle]
    cursor: str | None
    total: int
    """How many bundles the filters choose, on all pages and with their repeats. Findings play no part in it."""
    problems: list[list[Part]]


@dataclass
class RepeatsAnswer:
    bundles: list[BundleCard]
    cursor: str | None


def known_filters(given: dict[str, str]) -> Filters:
    if given.keys() - Filters.__annotations__.keys():
        raise CrumbsError("This server does not know that filter. Reload the page.")
    return cast(Filters, given)


def facets(source: Source) -> Facets:
    known = source.reader.facets(("environment", "route", "service", "agent", "project", "tag"), MAX_FACET_VALUES)
    return Facets(
        **{field: sorted(values) for field, values in known.items()},
        empty=not source.reader.latest(),
        store=source.place,
        dir_option=source.dir_option if source.store.place == str(source.store.path) else "",
    )


def counts(source: Source, **filters: str) -> dict[str, int]:
    """Return how many bundles of each status the other filters choose."""
    chosen = replace(read_filters(known_filters(filters)), status=None)
    return dict.fromkeys(STATUSES, 0) | source.reader.totals(chosen).by_status


def listing(source: Source, findings: str = "", cursor: str | None = None, **filters: str) -> LibraryAnswer:
    chosen = known_filters(filters)
    total = sum(source.reader.totals(read_filters(chosen)).by_status.values())
    found = list_bundles(
        source, findings=bool(findings), cursor=cursor, limit=PAGE_SIZE, max_tokens=MAX_TOKENS, **chosen
    )
    bundles = [ListedBundle(row, parts(_remark(row))) for row in found.bundles]
    return LibraryAnswer(bundles, found.cursor, total, list(map(parts, found.problems[:_PROBLEMS_SHOWN])))


def _remark(row: BundleRow) -> str:
    if row.standing:
        return row_text(row.standing, row.count)
    return row.finding or (f"rerun of {name(row.rerun_of[:SHORT_ID])}" if row.rerun_of else "")


def repeats(source: Source, id: str, cursor: str | None = None, **filters: str) -> RepeatsAnswer:
    """Return the bundles that a row of the list stands for: itself, and the earlier ones that failed as it did."""
    row, chosen = source.bundle(id).overview, read_filters(known_filters(filters))
    chosen = replace(chosen, status="failed", service=chosen.service or row.service, until=row.started)
    start = read_cursor(cursor)
    entries = source.reader.entries(chosen, start=start)
    places = [place for place, entry in enumerate(entries) if entry.overview.signature == row.signature]
    times = [microseconds(entry.overview.started) for entry in entries]
    following = next_cursor(start, times, places[PAGE_SIZE]) if len(places) > PAGE_SIZE else None
    return RepeatsAnswer([card(entries[place].id, entries[place].overview) for place in places[:PAGE_SIZE]], following)
