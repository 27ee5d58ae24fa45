"""Chooses the rows of one page of a search, and their order."""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

from crumbs_core.model.kinds import HttpServer
from crumbs_core.storage.interface import Filter, Hit, microseconds
from crumbs_core.storage.words import Word, stem, terms
from crumbs_mcp._queries.arguments import MAX_LIMIT, bad_cursor
from crumbs_mcp._queries.paging import next_cursor, read_cursor
from crumbs_mcp._queries.search_ranking import Candidate, ranked_bundles, unusual_among
from crumbs_mcp._queries.search_text import named_events, without_own_origins, words_of
from crumbs_mcp._source import Source

_MAX_EXACT_TERMS = 200
_UNUSUAL_FIRST = 3
_FEW_BUNDLES, _WORTH_FIRST_PAGE = 6, 0.4
"""Beyond a few, the first page has only bundles with this share of the best score."""
_BUNDLES_CONSIDERED = 2000
_CURSOR = re.compile(r"r(?P<rank>[0-9]{1,9})|(?P<time>[0-9]+-[0-9]+)(?P<shown>(?:-[0-9a-f]{8})*)")


@dataclass(frozen=True)
class SearchPage:
    """`cursor` gives the next page's, if so many of the hits are shown."""

    hits: list[Hit]
    cursor: Callable[[int], str | None]
    sought: set[str]
    """The words and masks that a snippet may show."""
    exact: bool
    leading: int = 0
    """How many of the hits are out of their turn, because they were named or their runs are unusual."""
    analysed: Mapping[str, Candidate] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    """How often each bundle matches. One long run can fill a page, and must not hide that there are others."""
    words: Mapping[str, list[str]] = field(default_factory=dict)
    """Which of the query's words each ranked bundle has."""


def search_page(source: Source, query: str, chosen: Filter, limit: int | None, cursor: str | None) -> SearchPage:
    """Return the events that have every word or, if there are none, one event of each bundle that has any."""
    parts = _CURSOR.fullmatch(cursor.strip()) if cursor else None
    if cursor and not parts:
        raise bad_cursor(cursor)
    if parts and parts["rank"]:
        return _ranked(source, query, chosen, limit, int(parts["rank"]))
    page = _exact(source, query, chosen, limit, parts)
    return page if page.hits or cursor else _ranked(source, query, chosen, limit, 0)


def _exact(source: Source, text: str, chosen: Filter, limit: int | None, cursor: re.Match[str] | None) -> SearchPage:
    """The newest first. The first page begins with a few that are out of turn, and the cursor names those."""
    query, start = without_own_origins(source, text), read_cursor(cursor["time"] if cursor else None)
    earlier = cursor["shown"].split("-")[1:] if cursor else []
    wanted, named = terms(query), [] if cursor else named_events(source, text)
    most = None if limit is None else limit + len(earlier) + len(named) + _UNUSUAL_FIRST + 2
    hits = source.reader.search(query, chosen, limit=most, start=start) if len(wanted) <= _MAX_EXACT_TERMS else []
    counts = source.reader.count_hits(query, chosen) if hits and not cursor else {}
    unusual, analysed = _unusual_hits(source, query, chosen, hits, counts) if hits and not cursor else ([], {})
    is_url = query != text or (len(wanted) == 1 and query.lstrip().startswith("/"))
    if is_url and not cursor:  # it means a request, more than the log lines that mention it
        unusual = [hit for hit in [*unusual, *hits] if isinstance(hit.event, HttpServer)][:1] + unusual
    leading = list({_mark(hit): hit for hit in [*named, *unusual]}.values())
    taken = {*earlier, *map(_mark, leading)}
    places = [place for place, hit in enumerate(hits) if _mark(hit) not in taken]
    times = [microseconds(hit.event.ts) for hit in hits]

    def following(shown: int) -> str | None:
        rest = places[max(0, shown - len(leading)) :] if shown >= len(leading) else range(len(hits))
        after = next_cursor(start, times, rest[0]) if rest else None
        return after and "-".join([after, *earlier, *map(_mark, leading[:shown])])

    sought = set(wanted).union(*source.masks(wanted)) if hits else set()
    rows = [*leading, *(hits[place] for place in places)][:limit]
    return SearchPage(rows, following, sought, True, len(leading), analysed, counts)


def _unusual_hits(
    source: Source, query: str, chosen: Filter, hits: list[Hit], counts: Mapping[str, int]
) -> tuple[list[Hit], dict[str, Candidate]]:
    """Return the first match in each of a few unusual runs, and all such runs."""
    ids = {*islice(counts, _BUNDLES_CONSIDERED), *(hit.bundle for hit in hits[:_BUNDLES_CONSIDERED])}
    if not chosen.status and len(ids) != len(counts):
        ids.update(islice(source.reader.count_hits(query, replace(chosen, status="failed")), _BUNDLES_CONSIDERED))
    unusual = unusual_among(source, ids, query, chosen)
    first = tuple(candidate.entry.id for candidate in unusual[:_UNUSUAL_FIRST])
    theirs = source.reader.search(query, replace(chosen, ids=first), limit=MAX_LIMIT) if first else []
    earliest = {hit.bundle: hit for hit in theirs}
    return [earliest[one] for one in first if one in earliest], {one.entry.id: one for one in unusual}


def _ranked(source: Source, query: str, chosen: Filter, limit: int | None, skip: int) -> SearchPage:
    words = words_of(query, source)
    ranked, weights = ranked_bundles(source, words, chosen) if words else ([], {})
    del ranked[MAX_LIMIT:]
    if limit and not skip:
        limit = min(limit, max(_FEW_BUNDLES, sum(one.score >= _WORTH_FIRST_PAGE * ranked[0].score for one in ranked)))
    page = {candidate.entry.id: candidate for candidate in ranked[skip:][:limit]}
    best = source.reader.best_hits(weights, page)
    events = source.reader.first_events(page.keys() - best.keys()) | best

    def following(shown: int) -> str | None:
        return f"r{skip + shown}" if skip + shown < len(ranked) else None

    return SearchPage(
        [Hit(one, events[one]) for one in page if one in events],
        following,
        {form for word in words for form in _forms(word)},
        exact=False,
        analysed=page,
        words={one: [word.text for word in words if word in candidate.places] for one, candidate in page.items()},
    )


def _forms(word: Word) -> list[str]:
    return [stem(word.text).removesuffix("i") or word.text if word.text.isalpha() else word.text, *word.masks]


def _mark(hit: Hit) -> str:
    return f"{zlib.crc32(f'{hit.bundle}:{hit.event.seq}'.encode()):08x}"
