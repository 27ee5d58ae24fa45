"""Matches across all bundles."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Unpack

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import read_events
from crumbs_core.model.event import Event
from crumbs_core.model.times import format_time
from crumbs_core.storage.files.index.catalog import Filter, microseconds
from crumbs_core.storage.files.index.fulltext import FullText, Hit
from crumbs_core.storage.files.index.masked import masks_by_term
from crumbs_core.storage.files.index.words import terms
from crumbs_mcp._queries.arguments import (
    Cursor,
    Everything,
    Limit,
    MaxTokens,
    limit_argument,
    text_argument,
)
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._queries.filters import Filters, as_arguments, nothing_matches, read_filters
from crumbs_mcp._queries.paging import next_cursor, read_cursor
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.quoting import name, one_line, quote
from crumbs_mcp._source import Source

DEFAULT_LIMIT = 20
_BEFORE, _AFTER = 50, 110
_BUNDLES_NAMED = 8


@dataclass(frozen=True)
class Match:
    """An event that matches: `id` is its bundle's."""

    id: str
    seq: int
    ts: str
    kind: str
    name: str
    snippet: str


@dataclass(frozen=True)
class Matches:
    """A page of matches, the newest first. Iterating gives `matches`."""

    text: str
    matches: list[Match]
    cursor: str | None

    def __iter__(self) -> Iterator[Match]:
        return iter(self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    def __str__(self) -> str:
        return self.text


@question(
    "Find events that have every word of TEXT. Exits with 1 if there are none.",
    json_line_per_row=True,
    exits_with_1=lambda found: not found.matches,
)
def search_events(
    source: Source,
    query: Annotated[str, Argument(metavar="TEXT...", several_words=True)],
    *,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
    everything: Everything = False,
    **filters: Unpack[Filters],
) -> Matches:
    """Find events in all bundles that have every word of query: an error, an order id, a path or a "quoted phrase"."""
    budget, limit, start = Budget.of(max_tokens), limit_argument(limit), read_cursor(cursor)
    query = text_argument(query, "query") or ""
    if not terms(query):
        raise CrumbsError("query needs a word or a number to look for, such as an error's name or an order id.")
    chosen = read_filters(filters)
    earliest, latest = chosen.since, chosen.until
    by_label = replace(chosen, since=None, until=None)  # times narrow the events, not their bundles
    within = None if by_label == Filter() else [entry.id for entry in source.catalog().entries(by_label)]
    newest = min(2**62 if latest is None else microseconds(latest), start[0] if start else 2**62)
    index = source.index(FullText)
    hits = index.search(
        query,
        bundles=within,
        since=microseconds(earliest or 0),
        until=newest,
        limit=-1 if everything else limit + 1,
        skip=start[1] if start else 0,
    )
    found = [(hit, event) for hit in hits if (event := _event(source, hit))]
    if not found:
        advice = " Whole words are matched, and an event must have all of them." * bool(source.catalog().latest())
        return Matches(budget.clip(nothing_matches(source, chosen, "event") + advice), [], None)

    sought = set(terms(query)).union(*masks_by_term(terms(query), source.store.key()))
    times = [hit.ts for hit, _ in found]
    matches = [
        Match(hit.bundle, hit.seq, format_time(event.ts), event.kind, one_line(event.name), _snippet(event, sought))
        for hit, event in (found if everything else found[:limit])
    ]
    shorts = {bundle: source.short(bundle) for bundle in {match.id for match in matches}}
    agents = {bundle: _agent(source, bundle) for bundle in shorts}
    lines = [
        _line(match, shorts[match.id], agents[match.id], event)
        for match, (_, event) in zip(matches, found, strict=False)
    ]
    if not everything:
        lines = [budget.share(0.4).clip(line) for line in lines]

    # One long run can fill a page, and must not hide that there are others.
    spread = [] if start else index.spread(query, bundles=within, since=microseconds(earliest or 0), until=newest)
    overview = budget.share(0.25).clip(_spread(source, spread))

    def render(shown: int) -> str:
        if following := next_cursor(start, times, shown):
            step = f"More: {phrases.call('search_events', query=query, **as_arguments(filters), cursor=following)}"
            step = f"{overview}\n{step}" if spread[1:] else step
        else:
            step = f"Next: {phrases.call('get_events', id=shorts[matches[0].id], around=matches[0].seq)}"
        return "\n".join([f"{phrases.count(shown, 'match', 'matches')}, newest first:", *lines[:shown], step])

    shown = len(lines) if everything else max(1, budget.most(len(lines), render))
    text = render(shown) if everything else budget.clip(render(shown))
    return Matches(text, matches[:shown], next_cursor(start, times, shown))


def _event(source: Source, hit: Hit) -> Event | None:
    """The event on a hit's line, unless its file has gone or changed since it was indexed."""
    with suppress(OSError, CrumbsError):
        for _, event in read_events(hit.bundle, source.store.find(hit.bundle) or "", hit.offset):
            return event if event and event.seq == hit.seq else None
    return None


def _agent(source: Source, bundle_id: str) -> str:
    """A space and the name of the agent whose run a bundle is, if its first event says so."""
    first = _event(source, Hit(bundle_id, 1, 0, 0))
    return f" {name(first.text('agent'), 40)}" if first and first.text("agent") else ""


def _spread(source: Source, spread: list[tuple[str, int]]) -> str:
    total = phrases.count(sum(count for _, count in spread), "match", "matches")
    named = [f"{source.short(bundle)}{_agent(source, bundle)} ({count})" for bundle, count in spread[:_BUNDLES_NAMED]]
    return f"In all, {total} in {phrases.count(len(spread), 'bundle')}: {', '.join(named)}" + ", …" * (
        spread[len(named) :] != []
    )


def _line(match: Match, short: str, agent: str, event: Event) -> str:
    what = f"{name(match.kind, 30)} {name(match.name, 60)}" + (" FAILED" if event.failed else "")
    return f"{short}:e{match.seq} {phrases.moment(event.ts)}{agent} {what}: {quote(match.snippet, 200)}"


def _snippet(event: Event, sought: set[str]) -> str:
    """The text around the first match, in the value that has the most of the query."""
    wanted = [
        re.compile(r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", term))), re.IGNORECASE) for term in sought
    ]
    best, best_rank = (event.name, 0), (0, False)
    for key, text in (*_leaves(event.data, ""), ("", event.name)):
        labelled = f"{key}: {text}" if key else text
        places = [found.start() for pattern in wanted if (found := pattern.search(labelled))]
        rank = (len(places), any(pattern.search(text) for pattern in wanted))
        if rank > best_rank:
            best, best_rank = (labelled, min(places)), rank
    text, place = best
    start = max(0, place - _BEFORE)
    return "…" * bool(start) + one_line(text[start : place + _AFTER]) + "…" * (place + _AFTER < len(text))


def _leaves(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _leaves(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    else:
        yield key, "null" if value is None else str(value)
