"""Chooses the bundles that an export is about."""

from collections import Counter
from dataclasses import dataclass, field, replace

from crumbs_core.errors import CrumbsError
from crumbs_core.model.kinds import Process
from crumbs_core.storage.interface import Entry, Filter
from crumbs_mcp._queries.filters import nothing_matches
from crumbs_mcp._queries.listing_pages import bundle_page
from crumbs_mcp._source import Source


@dataclass(frozen=True)
class Selection:
    """A bundle's id, or the list's filters. With neither, it is the newest failure."""

    id: str | None = None
    chosen: Filter = field(default_factory=Filter)
    findings: bool = False
    screenshots: bool = False
    """Whether the bundles keep their screenshots."""
    all_calls: bool = False
    """Whether they keep their call traces whole."""


def subjects_of(source: Source, selection: Selection) -> list[str]:
    """Return the bundles in the order in which a reader needs them. Raises `CrumbsError` if there are none."""
    given, chosen = selection.id, selection.chosen
    if given and given.startswith("tag:") and not chosen.tag:
        chosen, given = replace(chosen, tag=given.removeprefix("tag:")), None
    if chosen == Filter() and not selection.findings:
        return [source.resolve(given)]
    if given:
        raise CrumbsError("Give either a bundle's id or filters such as --tag and --status.")
    entries = bundle_page(source, chosen, None, with_findings=selection.findings).entries
    if not entries:
        raise CrumbsError(nothing_matches(source, chosen, "run with a finding" if selection.findings else "bundle"))
    first_events = source.reader.first_events([entry.id for entry in entries])
    commands = {one for one, first in first_events.items() if isinstance(first, Process)}
    seen: Counter[str] = Counter()

    def order(entry: Entry) -> tuple[bool, int, bool]:
        """Failures come first, one of each error before any repeat, and a test before the command that ran it."""
        seen[entry.overview.error_shape] += bool(entry.overview.error_shape)
        return entry.overview.status != "failed", max(1, seen[entry.overview.error_shape]), entry.id in commands

    return [entry.id for entry in sorted(entries, key=order)]
