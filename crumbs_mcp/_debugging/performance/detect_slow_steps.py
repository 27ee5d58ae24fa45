"""Steps that took long themselves, not counting the steps inside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Http, HttpClient, HttpServer, Span
from crumbs_core.model.naming import step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule

_SLOW_MS: dict[type[Event], float] = {DbQuery: 500, HttpClient: 1000, HttpServer: 1000, Span: 1000}
_MAX_FINDINGS = 3


@dataclass(frozen=True)
class SlowStep:
    step: Event
    duration_ms: float
    own_ms: float
    """The time in which no step inside it ran."""
    run_ms: float
    count: int


def detect(case: Case) -> Iterator[Finding]:
    bundle = case.bundle
    if bundle.overview.agent:  # an agent's steps take as long as its model does
        return
    slow = [
        event
        for event in bundle.of(*_SLOW_MS)
        if event.timed
        and Http.status_code.of(event) != HTTPStatus.SWITCHING_PROTOCOLS  # a WebSocket lasts until its client leaves
        and (event.duration_ms or 0) >= _SLOW_MS[type(event)]
        and bundle.own_time(event) >= _SLOW_MS[type(event)]
    ]
    slow.sort(key=lambda event: -(event.duration_ms or 0))
    run_ms = max(1.0, (bundle.overview.ended - bundle.overview.started) * 1000)
    for group in groups(slow, lambda event: (event.service, step_name(event)))[:_MAX_FINDINGS]:
        step = group[0]
        facts = SlowStep(step, step.duration_ms or 0, bundle.own_time(step), run_ms, len(group))
        yield Finding(Rule.SLOW_STEP, facts, group, strength=facts.own_ms / run_ms)
