"""The way from the start of the run to the first finding."""

from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_mcp._coding_agents.trail.trail import trail_of
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import label
from crumbs_mcp._render.layout import Line

_ENDS = 4


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    """The finding's ancestors, and what the other leading findings blame if that came before it."""
    if not evidence or case.derived(trail_of):  # in a coding run, every earlier call is an ancestor
        return
    end = evidence[0].events[0]
    above = case.bundle.ancestors(end)[::-1]
    beside = {found.events[0] for found in evidence[1:3] if above and found.events[0].parent == end.parent}
    steps = [*above, *sorted((event for event in beside if event.ts < end.ts), key=lambda event: event.ts), end]
    steps = [step for step, after in zip(steps, [*steps[1:], None], strict=True) if not _only_leads_to(step, after)]
    if len(steps) > 1:
        parts = [f"{label(step)} {phrases.cite([step.seq])}" for step in steps[:_ENDS] + steps[_ENDS:][-_ENDS:]]
        if len(steps) > 2 * _ENDS:
            parts.insert(_ENDS, f"{len(steps) - 2 * _ENDS} more")
        yield Section(90, None, [Line(f"Path: {' -> '.join(parts)}", 95, [step.seq for step in steps])])


def _only_leads_to(step: Event, after: Event | None) -> bool:
    """A call says no more than the request that it made, and a write no more than its row."""
    return after is not None and (step.kind, after.kind) in (("http.client", "http.server"), ("db.query", "db.row"))
