"""The matches of a search, with the words marked that made them match."""

import re
from dataclasses import dataclass

from crumbs_core.storage.words import stem, terms
from crumbs_mcp._queries.filters import read_filters
from crumbs_mcp._queries.search import search_events
from crumbs_mcp._queries.search_text import without_own_origins, words_of
from crumbs_mcp._render.budget import MAX_TOKENS
from crumbs_mcp._render.parts import Part, parts
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.cards import BundleCard, card
from crumbs_mcp._viewer.answers.library import PAGE_SIZE, known_filters

_WORD = r"[^\W_]+"
_BEFORE_MARK = 24
"""A row is one line, in which the first mark must be in sight."""


@dataclass
class MatchRow:
    bundle: BundleCard
    finding: list[Part]
    seq: int
    ts: str
    kind: str
    name: str
    snippet: list[str]
    """Plain and marked text in turn."""


@dataclass
class SearchAnswer:
    matches: list[MatchRow]
    cursor: str | None
    exact: bool
    """Whether the events have every word. If none has, each match stands for a bundle that has some."""
    total: tuple[int, int] | None
    """How many events match on all pages, and in how many bundles. Only the first page of an exact search may tell."""


def search(source: Source, query: str = "", cursor: str | None = None, **filters: str) -> SearchAnswer:
    chosen = known_filters(filters)
    found = search_events(source, query, cursor=cursor, limit=PAGE_SIZE, max_tokens=MAX_TOKENS, **chosen)
    overviews = source.reader.overviews({match.id for match in found})
    stems = _sought_stems(source, query, exact=found.exact)
    rows = [
        MatchRow(
            bundle=card(match.id, overviews[match.id]),
            finding=parts(match.finding or ""),
            seq=match.seq,
            ts=match.ts,
            kind=match.kind,
            name=match.name,
            snippet=_marked(match.snippet, stems),
        )
        for match in found
        if match.id in overviews
    ]
    is_counted = rows and found.exact and not cursor
    counts = source.reader.count_hits(without_own_origins(source, query), read_filters(chosen)) if is_counted else {}
    return SearchAnswer(rows, found.cursor, found.exact, (sum(counts.values()), len(counts)) if counts else None)


def _sought_stems(source: Source, query: str, *, exact: bool) -> set[str]:
    """A personal value is stored as a mask, and the digest in that is what gets marked."""
    sought = terms(query) if exact else [word.text for word in words_of(query, source)]
    digests = [mask.strip("<>").partition(":")[2] for masks in source.masks(sought) for mask in masks]
    return {stem(word) for term in sought for word in re.findall(_WORD, term)} | set(map(stem, digests))


def _marked(text: str, stems: set[str]) -> list[str]:
    ends = [end for word in re.finditer(_WORD, text) if stem(word[0]) in stems for end in word.span()]
    first, *rest = (text[start:stop] for start, stop in zip([0, *ends], [*ends, len(text)], strict=True))
    return [f"…{first[-_BEFORE_MARK:]}" if rest and len(first) > _BEFORE_MARK + 1 else first, *rest]
