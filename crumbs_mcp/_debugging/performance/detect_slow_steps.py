"""Steps that took long themselves, not counting the steps inside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Http, HttpClient, HttpServer, Note, Span, UiChange
from crumbs_core.model.naming import step_name
from crumbs_mcp._debugging.baseline.differences import MIN_BASELINE_RUNS, is_usual_in_case
from crumbs_mcp._debugging.baseline.selection import baseline_runs, earlier_runs
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Excuse, Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.delays import paused_ms, warm_up_ms
from crumbs_mcp._runs.run import Run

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
    own_time_unknown = set(bundle.abridged.lacks_children if bundle.abridged else ())
    slow = [
        event
        for event in bundle.of(*_SLOW_MS)
        if event.timed
        and Http.status_code.of(event) != HTTPStatus.SWITCHING_PROTOCOLS  # a WebSocket lasts until its client leaves
        and (event.duration_ms or 0) >= _SLOW_MS[type(event)]
        and event.id not in own_time_unknown
        and bundle.own_time(event) >= _SLOW_MS[type(event)]
    ]
    slow.sort(key=lambda event: -(event.duration_ms or 0))
    # The page is looked at a while after the work has ended.
    work = (event.end for event in bundle.events if not isinstance(event, UiChange | Note))
    ended = max(work) if slow and bundle.of(UiChange) else bundle.overview.ended
    run_ms = max(1.0, (ended - bundle.overview.started) * 1000)
    for group in groups(slow, lambda event: (event.service, step_name(event)))[:_MAX_FINDINGS]:
        step = group[0]
        facts = SlowStep(step, step.duration_ms or 0, bundle.own_time(step), run_ms, len(group))
        yield Finding(Rule.SLOW_STEP, facts, group, strength=facts.own_ms / run_ms, excuse=_excuse(case, facts))


def _excuse(case: Case, facts: SlowStep) -> Excuse | None:
    bundle, step = case.bundle, facts.step
    own_ms, run = facts.own_ms - paused_ms(bundle, step), Run.around(bundle, step)
    if own_ms < _SLOW_MS[type(step)]:
        return Excuse.PAUSE
    if step is not run.operation:
        is_usual = is_usual_in_case(case, step, lambda peer, events: _is_as_slow(peer, events, own_ms))
        return Excuse.USUAL if is_usual else None
    peers = baseline_runs(case, run)
    alike = sum(_is_as_slow(peer, [peer.operation], own_ms) for peer in peers)
    if alike >= MIN_BASELINE_RUNS and 2 * alike >= len(peers):
        return Excuse.USUAL
    if own_ms - warm_up_ms(bundle, step) < _SLOW_MS[type(step)] or (not alike and _is_first(case, run, peers)):
        return Excuse.WARM_UP
    return None


def _is_as_slow(peer: Run, events: list[Event], own_ms: float) -> bool:
    return any(2 * (peer.bundle.own_time(event) - paused_ms(peer.bundle, event)) >= own_ms for event in events)


def _is_first(case: Case, run: Run, peers: list[Run]) -> bool:
    """Whether a request is the first of its process, or the first of a route that has other runs to compare with."""
    if not isinstance(request := run.operation, HttpServer) or not (run.passed or run.refused):
        return False
    return request.first_of == "process" or (bool(peers) and (bool(request.first_of) or not earlier_runs(case, run)))
