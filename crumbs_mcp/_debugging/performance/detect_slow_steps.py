"""Steps that took long themselves, not counting the steps inside them."""

from collections.abc import Iterator

from crumbs_core.model.naming import step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, label, statement

_SLOW_MS = {"db.query": 500, "http.client": 1000, "http.server": 1000, "span": 1000}


def detect(case: Case) -> Iterator[Evidence]:
    bundle = case.bundle
    if bundle.overview.agent:  # an agent's steps take as long as its model does
        return
    slow = [
        event
        for event in bundle.of_kind(*_SLOW_MS)
        if event.timed
        and event.number("status_code") != 101  # a WebSocket lasts as long as its client stays
        and (event.duration_ms or 0) >= _SLOW_MS[event.kind]
        and bundle.own_time(event) >= _SLOW_MS[event.kind]
    ]
    slow.sort(key=lambda event: -(event.duration_ms or 0))
    whole = max(1.0, (bundle.overview.ended - bundle.overview.started) * 1000)
    for group in groups(slow, lambda event: (event.service, step_name(event)))[:3]:
        event = group[0]
        took, own = event.duration_ms or 0, bundle.own_time(event)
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
