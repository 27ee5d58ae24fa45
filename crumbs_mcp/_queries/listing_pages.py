"""Chooses the rows of one page of the list of bundles."""

from collections.abc import Callable
from dataclasses import dataclass

from crumbs_core.storage.interface import Entry, Filter, PageStart, microseconds
from crumbs_mcp._queries.leading_findings import affordable, hidden_findings, leading_findings
from crumbs_mcp._queries.paging import next_cursor
from crumbs_mcp._source import Source

_EVENTS_ANALYSED = 5000
_RUNS_SCANNED, _EVENTS_SCANNED = 1000, 25_000
_LARGEST_BATCH = 500


@dataclass(frozen=True)
class BundlePage:
    """`cursor` gives the next page's, if so many of the entries are shown."""

    entries: list[Entry]
    cursor: Callable[[int], str | None]
    findings: dict[str, str]
    """The title of the first finding of each run that did not fail."""


def bundle_page(
    source: Source, chosen: Filter, limit: int | None, start: PageStart | None = None, *, with_findings: bool = False
) -> BundlePage:
    """Return the newest bundles. With a limit, one stands for all repeats of its failure.

    With findings, a page ends after a bounded amount of analysis, so it may be empty and still have a next one.
    """
    most = None if limit is None else (_RUNS_SCANNED if with_findings else limit)
    entries = source.reader.entries(chosen, grouped=limit is not None, limit=most and most + 1, start=start)
    findings: dict[str, str] = {}
    if with_findings:
        places, end = _scan(source, entries[:most], limit, findings)
    else:
        end = len(entries[:most])
        places = list(range(end))
        hidden = hidden_findings(source, entries[:most], _EVENTS_ANALYSED) if limit else {}
        findings = {one: finding.title for one, finding in hidden.items()}
    times = [microseconds(entry.overview.started) for entry in entries]
    return BundlePage(
        [entries[place] for place in places], lambda shown: next_cursor(start, times, [*places, end][shown]), findings
    )


def _scan(source: Source, entries: list[Entry], limit: int | None, findings: dict[str, str]) -> tuple[list[int], int]:
    """Return the places of the runs that failed or have a finding, and how many were looked at. Fill in `findings`."""
    entries = list(affordable(entries, _EVENTS_SCANNED)) if limit else entries
    places: list[int] = []
    end = 0
    while end < len(entries):
        # Each batch costs round trips, so it has as many runs as would fill the page at the rate so far.
        expected = (limit - len(places)) * (end + 1) // (len(places) + 1) if limit else _LARGEST_BATCH
        batch = entries[end : end + min(max(expected, end // 2, 1), _LARGEST_BATCH)]
        found = leading_findings(source, [entry.id for entry in batch if entry.overview.status != "failed"])
        for entry in batch:
            end += 1
            if entry.id in found:
                findings[entry.id] = found[entry.id].title
            if entry.overview.status == "failed" or entry.id in found:
                places.append(end - 1)
                if len(places) == limit:
                    return places, end
    return places, end
