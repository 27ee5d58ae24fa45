"""Matches across all bundles."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Unpack

from crumbs_core.errors import CrumbsError
from crumbs_core.model.kinds import Cache
from crumbs_core.model.overview import Overview
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import Filter, Hit
from crumbs_core.storage.opening import is_remote
from crumbs_core.storage.words import terms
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
from crumbs_mcp._queries.search_pages import SearchPage, search_page
from crumbs_mcp._queries.search_snippets import snippet
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.origins import in_environment
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

DEFAULT_LIMIT = 20
MAX_SEARCH = 50_000
_BUNDLES_NAMED = 8
_WORDS_NAMED = 6


@dataclass(frozen=True)
class Match:
    """An event that matches. `id`, `status` and `title` are its bundle's."""

    id: str
    seq: int
    ts: str
    kind: str
    name: str
    snippet: str
    status: str
    title: str
    finding: str | None
    """The first finding of a run that did not fail, if the search came to analyse that run."""


@dataclass(frozen=True)
class Matches:
    """A page of matches, the best first. Iterating gives `matches`."""

    text: str
    matches: list[Match]
    cursor: str | None
    exact: bool = True
    """Whether the events have every word. If none has, each match stands for a bundle that has some."""

    def __iter__(self) -> Iterator[Match]:
        return iter(self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    def __str__(self) -> str:
        return self.text


@question(
    """Find the runs that TEXT is about: some words, a ticket's sentence, an id, a URL or a traceback.

    It lists the events that have every word or, if there are none, the bundles that have any. Exits with 1 if nothing
    matches.
    """,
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
    """Find a bug's run, best first. query: a ticket's words, an error, id, URL, email, traceback or "quoted phrase"."""
    budget, limit, query = Budget.of(max_tokens), limit_argument(limit), query_argument(query)
    chosen = read_filters(filters)
    page = search_page(source, query, chosen, None if everything else limit, cursor)
    if not page.hits:
        return Matches(budget.clip(nothing_found(source, chosen)), [], None)

    named = {*(hit.bundle for hit in page.hits), *islice(page.counts, _BUNDLES_NAMED)}
    shorts, overviews = source.shorten(named), dict.fromkeys(named, Overview()) | source.reader.overviews(named)
    matches = [_match(hit, overviews[hit.bundle], page) for hit in page.hits]
    line = _event_line if page.exact else _bundle_line
    lines = [
        line(hit, match, shorts[match.id], overviews[match.id], page)
        for hit, match in zip(page.hits, matches, strict=True)
    ]
    if not everything:
        lines = [budget.share(0.4).clip(line) for line in lines]
    in_all = budget.share(0.25).clip(_counts_by_bundle(page.counts, shorts, overviews))
    best = matches[0]

    def render(shown: int) -> str:
        steps = []
        if page.leading or not page.exact:
            steps.append(f"Next: {phrases.call('get_summary', id=shorts[best.id])}")
        if following := page.cursor(shown):
            steps += [in_all] if len(page.counts) > 1 else []
            steps.append(
                f"More: {phrases.call('search_events', query=query, **as_arguments(filters), cursor=following)}"
            )
        steps = steps or [f"Next: {phrases.call('get_events', id=shorts[best.id], around=best.seq)}"]
        return "\n".join([_heading(page, shown), *lines[:shown], *steps])

    shown = len(lines) if everything else max(1, budget.most(len(lines), render))
    text = render(shown) if everything else budget.clip(render(shown))
    return Matches(text, matches[:shown], page.cursor(shown), page.exact)


def query_argument(query: str) -> str:
    """Raises `CrumbsError` for a text that nothing could match."""
    query = text_argument(query, "query", MAX_SEARCH) or ""
    if not terms(query):
        raise CrumbsError(
            "A search needs a word or a number, and punctuation alone matches nothing. "
            "Give a ticket's sentence, an error, an id or a URL."
        )
    return query


def nothing_found(source: Source, chosen: Filter) -> str:
    """The answer of a search without a match."""
    advice = " Try a word of the route or the error, or see what is recorded with list_bundles (`crumbs list`)."
    if is_remote(source.store):
        advice += " A personal value is found only if the server has the CRUMBS_KEY with which it was masked."
    return nothing_matches(source, chosen, "event") + (advice if source.reader.latest() else "")


def _match(hit: Hit, seen: Overview, page: SearchPage) -> Match:
    event, title, run = hit.event, one_line(seen.title, 400), page.analysed.get(hit.bundle)
    finding = run.finding.title if run and run.finding else None
    what = event.kind, one_line(event.name), snippet(event, page.sought)
    return Match(hit.bundle, event.seq, format_time(event.ts), *what, seen.status, title, finding)


def _heading(page: SearchPage, shown: int) -> str:
    if not page.exact:
        return f"No event has every word. {phrases.count(shown, 'run has', 'runs have')} some, best first:"
    order = "best first, then newest" if page.leading else "newest first"
    return f"{phrases.count(shown, 'match', 'matches')}, {order}:"


def _agent(seen: Overview) -> str:
    return f" {name(seen.agent, 40)}" if seen.agent else ""


def _counts_by_bundle(counts: Mapping[str, int], shorts: dict[str, str], overviews: dict[str, Overview]) -> str:
    total = phrases.count(sum(counts.values()), "match", "matches")
    named = [f"{shorts[one]}{_agent(overviews[one])} ({counts[one]})" for one in islice(counts, _BUNDLES_NAMED)]
    if len(counts) > len(named):
        named.append("…")
    return f"In all, {total} in {phrases.count(len(counts), 'bundle')}: {', '.join(named)}"


def _event_line(hit: Hit, match: Match, short: str, seen: Overview, page: SearchPage) -> str:
    what = f"{name(match.kind, 30)} {name(match.name, 60)}" + (" FAILED" if hit.event.failed else "")
    start = f"{short}:e{match.seq} {phrases.moment(hit.event.ts)}{in_environment(seen)}"
    line = f"{start}{_agent(seen)} {what}: {quote(match.snippet, 200)}"
    if isinstance(hit.event, Cache) and hit.event.command:
        shown = describe(hit.event, 100)
        has_match = match.snippet.partition(": ")[0] in ("key", "command", "value")
        line = f"{start} {shown}" if has_match else line
    if match.status == "failed" and not hit.event.failed:
        return f"{line} | the run FAILED"
    if match.finding:
        return f"{line} | the run has a FINDING"
    return f"{line} | {run.remark}" if (run := page.analysed.get(match.id)) and run.remark else line


def _bundle_line(hit: Hit, match: Match, short: str, seen: Overview, page: SearchPage) -> str:
    parts = [f"{short}:e{match.seq} {phrases.status(seen.status)} {quote(seen.title, 160)}"]
    parts += filter(None, [page.analysed[match.id].remark])
    parts.append(phrases.moment(seen.started) + _agent(seen) + in_environment(seen))
    parts.append(f"has {quote(phrases.listed(page.words[match.id], _WORDS_NAMED), 120)}")
    if seen.conversation:  # its title says little
        parts.append(quote(match.snippet, 200))
    return " | ".join(parts)
