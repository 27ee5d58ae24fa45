"""The findings of many runs at once, for lists and searches.

No index holds findings, because they depend on other runs and on the repository. So a question analyses a bounded
number of runs. The bound is not a time, so that the same store always gives the same answer.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from crumbs_core.storage.interface import Entry
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.ranking import ranked_findings
from crumbs_mcp._queries.analysers import analysers
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._source import Source

_EVENTS_PER_RUN = 10
"""What any run costs, in events, for its peers."""
_MOST_EVENTS_IN_PASSING = 2000


class LeadingFinding(NamedTuple):
    """A run's highest finding in words. Recorded text in them is quoted already."""

    title: str
    details: list[str]


def leading_finding(source: Source, bundle_id: str) -> LeadingFinding | None:
    """Return the first finding of a bundle's summary, if it has any."""
    bundle = source.other(bundle_id)
    if not bundle or bundle.received_in_part:
        return None
    case = Case(source, bundle, analysers())
    with source.including(source.received_excerpts(bundle.id)):
        if not (findings := ranked_findings(case)):
            return None
        title, *details = wording(findings[0].facts, Page(case, Budget(DEFAULT_TOKENS), findings))
    return LeadingFinding(title, details)


def leading_findings(source: Source, ids: Collection[str]) -> dict[str, LeadingFinding]:
    """As `leading_finding`, for those of many bundles that have any."""
    found = source.for_each(partial(leading_finding, source), source.others(ids, "large"))
    return {one: finding for one, finding in found.items() if finding}


def hidden_findings(source: Source, entries: Iterable[Entry], events: int) -> dict[str, LeadingFinding]:
    """Return the leading findings of an application's runs that did not fail, as far as so many events reach."""
    return leading_findings(source, [entry.id for entry in affordable(filter(_may_hide_a_fault, entries), events)])


def affordable(entries: Iterable[Entry], events: int) -> Iterator[Entry]:
    """Yield the first entries, until they have about so many events."""
    for entry in entries:
        yield entry
        events -= entry.overview.events + _EVENTS_PER_RUN
        if events <= 0:
            return


def _may_hide_a_fault(entry: Entry) -> bool:
    """Conversations and long logs take too long for a question that did not ask for findings.

    The findings of a server that is still running only repeat those of its requests.
    """
    seen = entry.overview
    return (
        seen.status != "failed"
        and not (seen.conversation or seen.unfinished)
        and seen.events <= _MOST_EVENTS_IN_PASSING
    )
