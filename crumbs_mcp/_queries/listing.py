"""What was recorded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Unpack

from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import Entry
from crumbs_mcp._debugging.standing.standing import Standing, follow_ups
from crumbs_mcp._debugging.standing.wording import row_text
from crumbs_mcp._escaping import one_line
from crumbs_mcp._queries.arguments import (
    Cursor,
    Everything,
    Limit,
    MaxTokens,
    limit_argument,
)
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._queries.filters import Filters, as_arguments, nothing_matches, read_filters
from crumbs_mcp._queries.listing_pages import bundle_page
from crumbs_mcp._queries.paging import read_cursor
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.origins import row_origins
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

DEFAULT_LIMIT = 20
_MAX_STANDINGS = 500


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
    finding: str | None
    """The first finding of a run that did not fail. A list of everything has it only with `findings`."""
    standing: Standing | None
    """Where a failure stands. A list of everything has it for the newest 500."""
    rerun_of: str | None
    environment: str | None
    host: str | None
    container: str | None
    release: str | None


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
    findings: Annotated[bool, Argument("Only runs that failed or have a finding.")] = False,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
    everything: Everything = False,
    **filters: Unpack[Filters],
) -> Listing:
    """Runs, newest first; repeats of one failure are one row with a count. status: failed, ok or incomplete.
    findings: only failed runs and suspect 2xx ones.

    With `everything`, each repeat has a row of its own.
    """
    budget, limit, start = Budget.of(max_tokens), limit_argument(limit), read_cursor(cursor)
    chosen = read_filters(filters)
    page = bundle_page(source, chosen, None if everything else limit, start, with_findings=findings)
    entries = page.entries
    problems = source.reader.problems()
    more = f" ({phrases.count(len(problems) - 1, 'other bundle')} too)" if len(problems) > 1 else ""
    notes = [budget.share(0.25).clip(f"Note: {problems[0]}{more}")] if problems else []
    if not entries and not page.cursor(0):
        empty = nothing_matches(source, chosen, "run with a finding" if findings else "bundle")
        return Listing(budget.clip("\n".join([empty, *notes])), [], None, problems)

    shorts = source.shorten([entry.id for entry in entries])
    standings = _standings(source, entries)
    lines = [
        _line(entry, shorts[entry.id], page.findings.get(entry.id), standings.get(entry.id), origin)
        for entry, origin in zip(entries, row_origins([entry.overview for entry in entries]), strict=True)
    ]
    if not everything:
        lines = [budget.share(0.3).clip(line) for line in lines]

    def render(shown: int) -> str:
        following = page.cursor(shown)
        if following:
            again = phrases.call("list_bundles", findings=findings or None, **as_arguments(filters), cursor=following)
            step = f"More: {again}"
        else:
            first = min(entries, key=lambda entry: (not _is_open(entry, standings), entry.id not in page.findings))
            step = f"Next: {phrases.call('get_summary', id=source.short(first.id))}"
        heading = f"{phrases.count(shown, 'row')}, newest first:" if shown else "The newest runs have no finding."
        return "\n".join([heading, *lines[:shown], *notes, step])

    shown = len(lines) if everything else max(bool(lines), budget.most(len(lines), render))
    text = render(shown) if everything else budget.clip(render(shown))
    rows = [_row(entry, page.findings.get(entry.id), standings.get(entry.id)) for entry in entries[:shown]]
    return Listing(text, rows, page.cursor(shown), problems)


def _standings(source: Source, entries: list[Entry]) -> dict[str, Standing]:
    failures = [entry for entry in entries if entry.overview.status == "failed" and not entry.overview.rerun_of]
    found = follow_ups(source, {entry.id: entry.overview for entry in failures[:_MAX_STANDINGS]})
    return {id: one.standing for id, one in found.items()}


def _is_open(entry: Entry, standings: dict[str, Standing]) -> bool:
    is_fixed = entry.id in standings and standings[entry.id].state in ("fixed", "passed")
    return entry.overview.status == "failed" and not (is_fixed or entry.overview.rerun_of)


def _line(entry: Entry, short: str, finding: str | None, standing: Standing | None, origin: str) -> str:
    overview = entry.overview
    status = phrases.status(overview.status)
    status += f" x{entry.repeats}" if entry.repeats > 1 else ""
    parts = [
        f"{short} {status} {quote(overview.title, 160)}",
        (name(who, 40) if (who := overview.agent or overview.service) else "-") + origin,
        phrases.moment(overview.started),
        phrases.count(overview.events, "event"),
    ]
    if finding:
        parts.insert(1, f"FINDING: {finding}")
    if standing:
        parts.insert(1, row_text(standing, entry.repeats))
    if overview.rerun_of:
        parts.insert(1, f"rerun of {name(overview.rerun_of[:8])}")
    if not overview.whole:
        parts.append(f"{overview.missing} lost" if overview.missing else "has gaps")
    if overview.tags:
        parts.append("tags " + ", ".join(name(tag, 40) for tag in overview.tags[:8]))
    return " | ".join(parts)


def _row(entry: Entry, finding: str | None, standing: Standing | None) -> BundleRow:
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
        finding,
        standing,
        seen.rerun_of,
        seen.environment,
        seen.host,
        seen.container,
        seen.release,
    )
