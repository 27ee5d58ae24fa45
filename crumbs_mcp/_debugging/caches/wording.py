"""The sentences for a stale entry, and a run's use of a cache as a step of its outline."""

from collections.abc import Iterator

from crumbs_core.model.kinds import Cache
from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.caches.detect_stale_entries import StaleEntry
from crumbs_mcp._debugging.caches.staleness import Stale, stale_entries
from crumbs_mcp._debugging.caches.writers import Written, writers
from crumbs_mcp._debugging.rows.wording import other_run_text
from crumbs_mcp._render.caches import cache_line, lifetime
from crumbs_mcp._render.labels import at, label, row_name, statement
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import duration, listed
from crumbs_mcp._render.quoting import name, quote, value


@wording.register
def _stale_entry(facts: StaleEntry, page: Page) -> Iterator[str]:
    stale, written = facts.stale, facts.stale.written
    age = duration(written.age_ms)
    where = f"read{at(stale.read)} and " if stale.read.caller else ""
    yield f"Stale cache entry: {quote(stale.read.key)}, {where}{age} old, {_difference(stale)}"
    kept = "" if written.ttl is None else lifetime(written.ttl)
    yield f"Written{at(written.event)}{kept} by {other_run_text(facts.written_by, page)}"
    yield from wording(facts.changed_by, page)
    yield _invalidation(facts)
    yield f"Built from {statement(stale.query)}{at(stale.query)} {page.cite(stale.query, written.bundle.id)}"


def _difference(stale: Stale) -> str:
    row, column = row_name(stale.change.event.table, stale.change.key), name(stale.column)
    if stale.what == "inserted":
        return f"lacks {row} with {column} {value(stale.current, 80)}, which has been inserted since"
    since = "been deleted" if stale.what == "deleted" else f"changed to {value(stale.current, 80)}"
    return f"gave {column} {value(stale.cached, 80)}, but {row} has since {since}"


def _invalidation(facts: StaleEntry) -> str:
    read = facts.stale.read
    if any(one.store == read.store and one.key in ("", read.key) for one in facts.invalidated):
        return "The run that changed the row deleted the entry, but the old value was written after that"
    if any(one.key == read.key for one in facts.invalidated):
        return f"The run that changed the row deleted this key in another cache than {quote(read.store)}"
    keys = [quote(one.key) + at(one) for one in facts.invalidated if one.key]
    if keys:
        return f"The run that changed the row did not delete this entry, but only {listed(keys, 3)}"
    return "No deletion of the entry is recorded since it was written"


def cache_step(page: Page, event: Cache, room: int) -> str:
    """Return a line such as `Cache hit «price:7» -> «1200», 4 min old, written by GET /prices/<id> [9c01d2aa:e3]`."""
    text = "C" + line[1:] if (line := cache_line(event, room)).startswith("cache") else line
    if event.operation == "set" and any(
        one.hit is False and one.key == event.key for one in page.case.bundle.of(Cache)
    ):
        text = f"Cache miss, then{text.removeprefix('Cache')}"
    if event.error:
        text += f" -> {'failed: ' if event.failed else ''}{quote(event.error)}"
    if written := writers(page.case).get(event):
        text += f", {provenance(page, written)}"
    if (parts := stale_entries(page.case).get(event)) and not any(event in one.events for one in page.findings):
        change = parts[0].change
        text += f"; it {_difference(parts[0])} {page.cite(change.event, change.bundle.id)}"
    return text


def provenance(page: Page, written: Written) -> str:
    operation = written.run.operation
    who = label(operation) if is_operation(operation) else "code outside any request"
    cited = page.cite(written.event, written.bundle.id)
    return f"{duration(written.age_ms)} old, written by {who}{at(written.event)} {cited}"
