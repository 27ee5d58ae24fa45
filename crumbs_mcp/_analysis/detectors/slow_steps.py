"""Steps that took long themselves, not counting the steps inside them."""

from collections.abc import Iterator

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.evidence import Evidence
from crumbs_mcp._analysis.groups import groups
from crumbs_mcp._analysis.labels import at, label, statement
from crumbs_mcp._bundles.bundle import Bundle
from crumbs_mcp._bundles.event import Event
from crumbs_mcp._bundles.naming import step_name
from crumbs_mcp._text import phrases

_SLOW_MS = {"db.query": 500, "http.client": 1000, "http.server": 1000, "span": 1000}


def detect(case: Case) -> Iterator[Evidence]:
    bundle = case.bundle
    if bundle.overview.agent:  # an agent's steps take as long as its model does
        return
    slow = [
        event
        for event in bundle.of_kind(*_SLOW_MS)
        if event.timed
        and (event.duration_ms or 0) >= _SLOW_MS[event.kind]
        and _own_time(bundle, event) >= _SLOW_MS[event.kind]
    ]
    slow.sort(key=lambda event: -(event.duration_ms or 0))
    whole = max(1.0, (bundle.overview.ended - bundle.overview.started) * 1000)
    for group in groups(slow, lambda event: (event.service, step_name(event)))[:3]:
        event = group[0]
        took, own = event.duration_ms or 0, _own_time(bundle, event)
        title = f"Slow: {label(event)} took {phrases.duration(took)}{at(event)}"
        if own < 0.9 * took:
            title += f", {phrases.duration(own)} of it outside any recorded step"
        elif took < 0.995 * whole:
            title += f", {took / whole:.0%} of the run"
        if len(group) > 1:
            title += f"; {len(group) - 1} more like it"
        yield Evidence(
            title, 45 + 10 * min(1, own / whole), group, [statement(event)] if event.text("statement") else []
        )


def _own_time(bundle: Bundle, event: Event) -> float:
    """The milliseconds in which none of its children ran."""
    covered, reached = 0.0, event.ts
    for child in sorted(bundle.children(event), key=lambda child: child.ts):
        end = min(child.end, event.end)
        covered += max(0.0, end - max(child.ts, reached))
        reached = max(reached, end)
    return (event.duration_ms or 0) - covered * 1000
