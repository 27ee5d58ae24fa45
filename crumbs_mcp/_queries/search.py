"""Matches across all bundles."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Unpack

from crumbs_core.errors import CrumbsError
from crumbs_core.model.event import Event, text_of
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import microseconds
from crumbs_core.storage.words import masks_by_term, terms
from crumbs_mcp._escaping import one_line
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
from crumbs_mcp._render.quoting import name, quote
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
    hits = source.reader.search(query, chosen, limit=None if everything else limit + 1, start=start)
    if not hits:
        advice = " Whole words are matched, and an event must have all of them." if source.reader.latest() else ""
        return Matches(budget.clip(nothing_matches(source, chosen, "event") + advice), [], None)

    sought = set(terms(query)).union(*masks_by_term(terms(query), source.store.key()))
    times = [microseconds(hit.event.ts) for hit in hits]
    page = hits if everything else hits[:limit]
    matches = [
        Match(bundle, event.seq, format_time(event.ts), event.kind, one_line(event.name), _snippet(event, sought))
        for bundle, event in page
    ]
    # One long run can fill a page, and must not hide that there are others.
    counts = {} if start else source.reader.count_hits(query, chosen)
    named = {*(hit.bundle for hit in page), *islice(counts, _BUNDLES_NAMED)}
    shorts = source.shorten(named)
    agents = dict.fromkeys(named, "") | {one: _agent(first) for one, first in source.reader.first_events(named).items()}
    lines = [
        _line(match, shorts[match.id], agents[match.id], hit.event) for match, hit in zip(matches, page, strict=True)
    ]
    if not everything:
        lines = [budget.share(0.4).clip(line) for line in lines]
    overview = budget.share(0.25).clip(_counts_by_bundle(counts, shorts, agents))

    def render(shown: int) -> str:
        if following := next_cursor(start, times, shown):
            step = f"More: {phrases.call('search_events', query=query, **as_arguments(filters), cursor=following)}"
            step = f"{overview}\n{step}" if len(counts) > 1 else step
        else:
            step = f"Next: {phrases.call('get_events', id=shorts[matches[0].id], around=matches[0].seq)}"
        return "\n".join([f"{phrases.count(shown, 'match', 'matches')}, newest first:", *lines[:shown], step])

    shown = len(lines) if everything else max(1, budget.most(len(lines), render))
    text = render(shown) if everything else budget.clip(render(shown))
    return Matches(text, matches[:shown], next_cursor(start, times, shown))


def _agent(first: Event) -> str:
    """A space and the name of the agent whose run a bundle is, if its first event says so."""
    agent = text_of(first.data.get("agent"))
    return f" {name(agent, 40)}" if agent else ""


def _counts_by_bundle(counts: dict[str, int], shorts: dict[str, str], agents: dict[str, str]) -> str:
    total = phrases.count(sum(counts.values()), "match", "matches")
    named = [f"{shorts[bundle]}{agents[bundle]} ({counts[bundle]})" for bundle in islice(counts, _BUNDLES_NAMED)]
    if len(counts) > len(named):
        named.append("…")
    return f"In all, {total} in {phrases.count(len(counts), 'bundle')}: {', '.join(named)}"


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
    start, end = max(0, place - _BEFORE), place + _AFTER
    return ("…" if start else "") + one_line(text[start:end]) + ("…" if end < len(text) else "")


def _leaves(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _leaves(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    else:
        yield key, "null" if value is None else str(value)
