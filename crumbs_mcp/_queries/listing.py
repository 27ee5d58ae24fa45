"""What was recorded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import Entry, microseconds
from crumbs_mcp._escaping import one_line
from crumbs_mcp._queries.arguments import (
    Cursor,
    Everything,
    Limit,
    MaxTokens,
    limit_argument,
)
from crumbs_mcp._queries.declaration import question
from crumbs_mcp._queries.filters import Filters, as_arguments, nothing_matches, read_filters
from crumbs_mcp._queries.paging import next_cursor, read_cursor
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

DEFAULT_LIMIT = 20


@dataclass(frozen=True)
class BundleRow:
    """A bundle, or the newest of `count` repeats of one failure."""

    id: str
    status: str
    title: str
    events: int
    count: int
    started: str
    service: str | None
    agent: str | None
    session: str | None
    tags: list[str]


@dataclass(frozen=True)
class Listing:
    """A page of bundles, the newest first. Iterating gives `bundles`."""

    text: str
    bundles: list[BundleRow]
    cursor: str | None
    problems: list[str]
    """A message for each bundle that could not be read, or only in part."""

    def __iter__(self) -> Iterator[BundleRow]:
        return iter(self.bundles)

    def __len__(self) -> int:
        return len(self.bundles)

    def __str__(self) -> str:
        return self.text


@question("List what was recorded, the newest first.", json_line_per_row=True)
def list_bundles(
    source: Source,
    *,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
    everything: Everything = False,
    **filters: Unpack[Filters],
) -> Listing:
    """Runs, newest first; repeats of one failure are one row with a count. status: failed, ok or incomplete.

    With `everything`, each repeat has a row of its own.
    """
    budget, limit, start = Budget.of(max_tokens), limit_argument(limit), read_cursor(cursor)
    chosen = read_filters(filters)
    entries = source.reader.entries(
        chosen, grouped=not everything, limit=None if everything else limit + 1, start=start
    )
    problems = source.reader.problems()
    more = f" ({phrases.count(len(problems) - 1, 'other bundle')} too)" if len(problems) > 1 else ""
    notes = [budget.share(0.25).clip(f"Note: {problems[0]}{more}")] if problems else []
    if not entries:
        return Listing(budget.clip("\n".join([nothing_matches(source, chosen), *notes])), [], None, problems)

    times = [microseconds(entry.overview.started) for entry in entries]
    shorts = source.shorten([entry.id for entry in entries])
    lines = [_line(entry, shorts[entry.id]) for entry in (entries if everything else entries[:limit])]
    if not everything:
        lines = [budget.share(0.3).clip(line) for line in lines]

    def render(shown: int) -> str:
        following = next_cursor(start, times, shown)
        if following:
            step = f"More: {phrases.call('list_bundles', **as_arguments(filters), cursor=following)}"
        else:
            first = next((entry for entry in entries if entry.overview.status == "failed"), entries[0])
            step = f"Next: {phrases.call('get_summary', id=source.short(first.id))}"
        return "\n".join([f"{phrases.count(shown, 'row')}, newest first:", *lines[:shown], *notes, step])

    shown = len(lines) if everything else max(1, budget.most(len(lines), render))
    text = render(shown) if everything else budget.clip(render(shown))
    return Listing(text, [_row(entry) for entry in entries[:shown]], next_cursor(start, times, shown), problems)


def _line(entry: Entry, short: str) -> str:
    overview = entry.overview
    status = overview.status.upper() if overview.status == "failed" else overview.status
    status += f" x{entry.repeats}" if entry.repeats > 1 else ""
    parts = [
        f"{short} {status} {quote(overview.title, 160)}",
        name(who, 40) if (who := overview.agent or overview.service) else "-",
        phrases.moment(overview.started),
        phrases.count(overview.events, "event"),
    ]
    if not overview.whole:
        parts.append(f"{overview.missing} lost" if overview.missing else "has gaps")
    if overview.tags:
        parts.append("tags " + ", ".join(name(tag, 40) for tag in overview.tags[:8]))
    return " | ".join(parts)


def _row(entry: Entry) -> BundleRow:
    seen = entry.overview
    title, started = one_line(seen.title, 400), format_time(seen.started)
    return BundleRow(
        entry.id,
        seen.status,
        title,
        seen.events,
        entry.repeats,
        started,
        seen.service,
        seen.agent,
        seen.session,
        seen.tags,
    )
