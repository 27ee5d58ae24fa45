"""The way from the start of a run to its first finding."""

from collections.abc import Sequence
from itertools import pairwise

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    DbQuery,
    DbRow,
    HttpClient,
    HttpServer,
)
from crumbs_mcp._findings.finding import Finding


def path_to(bundle: Bundle, leading: Sequence[Finding]) -> list[Event]:
    """Return the ancestors of the event that the first finding blames, and the event itself.

    Before it stand the events that the other leading findings blame, if they are its earlier siblings.
    """
    end, *others = (finding.events[0] for finding in leading)
    ancestors = bundle.ancestors(end)[::-1]
    if not ancestors:
        return [end]
    siblings = dict.fromkeys(event for event in others if event.parent == end.parent and event.ts < end.ts)
    steps = [*ancestors, *sorted(siblings, key=lambda event: event.ts), end]
    return [*(step for step, following in pairwise(steps) if not _only_leads_to(step, following)), end]


def _only_leads_to(step: Event, following: Event) -> bool:
    """A call says no more than the request that it made, and a write no more than its row."""
    return (type(step), type(following)) in ((HttpClient, HttpServer), (DbQuery, DbRow))
