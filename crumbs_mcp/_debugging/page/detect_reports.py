"""A person's own report of a bug, with what they did before it."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import ExceptionEvent, HttpClient, HttpServer, UiAction, UiChange
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule

_REQUESTS_SHOWN = 2


@dataclass(frozen=True)
class Earlier:
    """An action before the report, or a failure that no action caused, and what came of it."""

    bundle_id: str
    action: Event
    consequences: list[Event]


@dataclass(frozen=True)
class BugReport:
    report: UiAction
    earlier: list[Earlier]
    """The latest first."""


def detect(case: Case) -> Iterator[Finding]:
    for report in case.bundle.of(UiAction):
        if report.action == "report":
            bundles = case.source.others([cid for cid, _ in report.links])
            earlier = [
                Earlier(cid, action, _consequences(bundles[cid], action))
                for cid, event_id in reversed(report.links)
                if cid in bundles and (action := bundles[cid].by_id.get(event_id))
            ]
            yield Finding(Rule.REPORTED_BUG, BugReport(report, earlier), [report], explains=[report])


def _consequences(bundle: Bundle, action: Event) -> list[Event]:
    """Its requests, of which those that failed or wrote say most, its first uncaught error, and the page's change."""
    sent = [request for request in bundle.of(HttpClient) if request.service == action.service]
    posted = [request for request in bundle.of(HttpServer) if request.parent not in {one.id for one in sent}]
    requests: list[HttpClient | HttpServer] = sorted([*sent, *posted], key=lambda e: (not e.failed, e.method == "GET"))
    errors = [error for error in bundle.of(ExceptionEvent) if not error.handled]
    found: list[Event] = [*requests[:_REQUESTS_SHOWN], *errors[:1], *bundle.of(UiChange)[-1:]]
    return [event for event in found if event is not action]
