"""What was recorded."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.errors import CrumbsError
from crumbs_core.model.overview import STATUSES
from crumbs_core.model.times import format_time
from crumbs_core.storage.files.index.catalog import Catalog, Entry, Filter, microseconds
from crumbs_mcp._queries.asking import limit_argument, question, text_argument, time_argument
from crumbs_mcp._queries.paging import next_cursor, read_cursor
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.quoting import name, one_line, quote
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


@question
def list_bundles(
    source: Source,
    *,
    status: str | None = None,
    tag: str | None = None,
    service: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: int = DEFAULT_LIMIT,
    cursor: str | None = None,
    max_tokens: int = DEFAULT_TOKENS,
    everything: bool = False,
) -> Listing:
    """With `everything` there are no groups, no limit and no budget."""
    budget, limit, start = Budget.of(max_tokens), limit_argument(limit), read_cursor(cursor)
    status = "failed" if status == "error" else status  # what a failed event's status is called
    if status and status not in STATUSES:
        raise CrumbsError(f"status must be one of {', '.join(STATUSES)}; not {quote(status, 40)}.")
    given = {"tag": tag, "service": service, "agent": agent, "session": session}
    labels = {key: text_argument(text, key) for key, text in given.items()}
    window = time_argument(since, "since"), time_argument(until, "until", end_of_day=True)
    chosen = Filter(status, **labels, since=window[0], until=window[1])
    catalog = source.catalog()
    entries = catalog.entries(chosen, grouped=not everything, limit=-1 if everything else limit + 1, start=start)
    problems = catalog.problems()
    more = f" ({phrases.count(len(problems) - 1, 'other bundle')} too)" if len(problems) > 1 else ""
    notes = [budget.share(0.25).clip(f"Note: {problems[0]}{more}")] if problems else []
    if not entries:
        return Listing(budget.clip("\n".join([nothing_matches(source, catalog, labels), *notes])), [], None, problems)

    times = [microseconds(entry.overview.started) for entry in entries]
    lines = [_line(source, entry) for entry in (entries if everything else entries[:limit])]
    if not everything:
        lines = [budget.share(0.3).clip(line) for line in lines]

    def render(shown: int) -> str:
        following = next_cursor(start, times, shown)
        if following:
            arguments = {"status": status, **labels, "since": since, "until": until, "cursor": following}
            step = f"More: {phrases.call('list_bundles', **arguments)}"
        else:
            first = next((entry for entry in entries if entry.overview.status == "failed"), entries[0])
            step = f"Next: {phrases.call('get_summary', id=source.short(first.id))}"
        return "\n".join([f"{phrases.count(shown, 'row')}, newest first:", *lines[:shown], *notes, step])

    shown = len(lines) if everything else max(1, budget.most(len(lines), render))
    text = render(shown) if everything else budget.clip(render(shown))
    return Listing(text, [_row(entry) for entry in entries[:shown]], next_cursor(start, times, shown), problems)


def nothing_matches(source: Source, catalog: Catalog, labels: dict[str, str | None], what: str = "bundle") -> str:
    """An empty answer, which names the store and the values that a filter could have had."""
    if not catalog.latest():
        return source.nothing_recorded()
    text = f"No {what} in {source.place} matches."
    for column, wanted in labels.items():
        if wanted and wanted not in (known := catalog.known(column, phrases.NAMES_SHOWN + 1)):
            text += f" Recorded {column}s: {phrases.some_names(known)}."
    return text


def _line(source: Source, entry: Entry) -> str:
    overview = entry.overview
    status = overview.status.upper() if overview.status == "failed" else overview.status
    status += f" x{entry.repeats}" if entry.repeats > 1 else ""
    parts = [
        f"{source.short(entry.id)} {status} {quote(overview.title, 160)}",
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
