"""What the run did, in values and counts. Many bugs look healthy, so this is told with or without findings."""

from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_mcp._debugging.baseline.profile import step_key
from crumbs_mcp._debugging.outline.steps import describe_step, importance
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import value
from crumbs_mcp._runs.writes import executions

_STEPS_PER_2000_TOKENS = 18
_REPEATS_SHOWN = 3
_ROWS_PER_WRITE = 3


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    bundle, head = case.bundle, case.bundle.head
    if bundle.overview.agent or not head:
        return
    events = [head, *bundle.descendants(head)] if head.kind == "test" else bundle.events
    blamed = {finding.events[0] for finding in evidence[:12] if not finding.never_merge}
    shown = [event for event in events if importance(bundle, event) and not (event in blamed and event.kind == "log")]
    lines = []
    for group in groups(shown, lambda event: (event.service, step_key(event) or event.seq)):
        few = executions(group) <= _REPEATS_SHOWN or group[0].text("operation") in ("COMMIT", "ROLLBACK")
        odd = [event for event in group if event.failed][:1]
        lines += [(e, 0) for e in group[:_REPEATS_SHOWN]] if few else [(e, executions(group)) for e in odd or group[:1]]
    most = max(_STEPS_PER_2000_TOKENS, _STEPS_PER_2000_TOKENS * case.budget.tokens // 2000)
    kept = set(sorted((event for event, _ in lines), key=lambda event: -importance(bundle, event))[:most])
    room = max(160, min(2400 // max(4, len(kept)), 500)) * max(1, case.budget.tokens // 2000)
    place = {event: number for number, event in enumerate(shown)}
    chosen = sorted(((event, count) for event, count in lines if event in kept), key=lambda item: place[item[0]])
    found = [line for event, count in chosen for line in _lines(case, event, count, room)]
    found += [line for event, _ in chosen if event.kind == "http.server" for line in _reply(case, event, room)]
    yield Section(30, "What it did:", found)


def _lines(case: Case, event: Event, count: int, room: int) -> Iterator[Line]:
    text, *details = describe_step(case.bundle, event, room)
    below = [row.seq for row in case.bundle.children(event) if row.kind == "db.row"][:_ROWS_PER_WRITE]
    repeats = f" (one of {count} like it)" if count else ""
    priority = importance(case.bundle, event)
    yield (line := Line(f"  {text}{repeats} {phrases.cite([event.seq, *below])}", priority, [event.seq, *below]))
    yield from (Line(f"    {detail}", priority - 1 - place, (), line) for place, detail in enumerate(details))


def _reply(case: Case, request: Event, room: int) -> Iterator[Line]:
    body = request.data.get("response_body")
    page = isinstance(body, str) and body.lstrip().startswith("<") and request.failed
    if body not in (None, "") and not page and body != "Internal Server Error":
        yield Line(f"  Reply: {value(body, room + 100)} {phrases.cite([request.seq])}", 72, [request.seq])
