"""The whole in numbers, where the steps are too many or too far apart: a trace's services, and a page's requests."""

from collections import Counter
from collections.abc import Iterator

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import label
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name

_WORK = ("http.server", "http.client", "db.query", "span")
_FEWEST_REQUESTS = 5
_LISTED = 8


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    yield Section(25, None, [*_services(case.bundle), *_requests(case.bundle)])


def _services(bundle: Bundle) -> Iterator[Line]:
    """Those with failures first, then by the time that they spent themselves."""
    services = groups((event for event in bundle.of_kind(*_WORK) if event.service), lambda event: event.service)
    if not services[1:] or bundle.overview.agent or bundle.of_kind("ui.action"):
        return
    rows = [(sum(e.failed for e in steps), sum(map(bundle.own_time, steps)), steps) for steps in services]
    parts = [
        f"{name(steps[0].service or '', 40)} ({phrases.count(len(steps), 'step')}"
        f"{f', {failed} failed' * bool(failed)}, {phrases.duration(took)})"
        for failed, took, steps in sorted(rows, key=lambda row: row[:2], reverse=True)[:_LISTED]
    ]
    yield Line(f"Services, with their own time: {', '.join(parts)}{_more(len(rows))}.", 78)


def _requests(bundle: Bundle) -> Iterator[Line]:
    requests = bundle.of_kind("http.client")
    if len(requests) < _FEWEST_REQUESTS or bundle.of_kind("http.server"):
        return
    outcomes = Counter(f"{code:.0f}" if (code := e.number("status_code")) else "no reply" for e in requests)
    hosts = [host for host, _ in Counter(map(_host, requests)).most_common()]
    counts = ", ".join(f"{number} with {outcome}" for outcome, number in sorted(outcomes.items()))
    yield Line(f"{len(requests)} requests to {', '.join(hosts[:_LISTED])}{_more(len(hosts))}: {counts}.", 78)
    slowest = max(requests, key=lambda request: request.duration_ms or 0)
    if slowest.duration_ms:
        text = f"Slowest: {label(slowest)} in {phrases.duration(slowest.duration_ms)} {phrases.cite([slowest.seq])}"
        yield Line(text, 60, [slowest.seq])


def _host(request: Event) -> str:
    return name(request.text("url").partition("//")[2].partition("/")[0].partition("?")[0] or "?", 60)


def _more(total: int) -> str:
    return f" and {total - _LISTED} more" if total > _LISTED else ""
