"""The sections that outline a run. Many bugs look healthy, so they are shown with or without findings."""

from collections import Counter
from collections.abc import Iterator

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    Cache,
    DbQuery,
    DbRow,
    Decision,
    Deploy,
    HttpClient,
    HttpServer,
    Log,
    Note,
    Span,
    State,
    Test,
    UiAction,
)
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.caches.wording import cache_step
from crumbs_mcp._debugging.outline.folding import folded_steps, notable_steps
from crumbs_mcp._debugging.outline.path import path_to
from crumbs_mcp._debugging.outline.services import service_path
from crumbs_mcp._debugging.outline.steps import (
    ends_transaction,
    fold_repeats,
    has_notable_reply,
    has_values,
    is_informative,
    relevance,
)
from crumbs_mcp._debugging.outline.wording import folded_line, reply_line, service_path_line, step_lines
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS
from crumbs_mcp._render.labels import action_line, label
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import LEADING_FINDINGS, Priority, Section
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._runs.conversation import is_coding_run

_MAX_LISTED = 8
_MIN_REQUESTS = 5
_MAX_ACTIONS = 12
_MAX_NOTES = 10
_PATH_ENDS = 4
_STEPS_AT_DEFAULT_BUDGET = 18
_FINDINGS_LIKELY_SHOWN = 12
_ROWS_PER_WRITE = 3
# The steps share so many characters for their values, and each gets an amount between these bounds.
_SHARED_ROOM, _MIN_ROOM, _MAX_ROOM = 2400, 160, 500
_LOG_PRIORITIES = {"debug": Priority.DEBUG_STEP, "info": Priority.INFO_STEP}
_STEP_PRIORITIES: dict[type[Event], Priority] = {
    HttpServer: Priority.REQUEST_STEP,
    HttpClient: Priority.CALL_STEP,
    UiAction: Priority.PAGE_ACTION_STEP,
    Deploy: Priority.DEPLOY_STEP,
    State: Priority.STATE_STEP,
    Decision: Priority.STATE_STEP,
}


def sections(page: Page) -> Iterator[SectionBody]:
    bundle = page.case.bundle
    yield SectionBody(Section.TRAFFIC, None, [*_services(page), *_requests(bundle)])
    yield from _page_actions(bundle)
    yield SectionBody(Section.STEPS, "What it did:", list(_steps(page)))
    yield SectionBody(Section.NOTES, None, list(_notes(bundle)))
    yield SectionBody(Section.PATH, None, list(_path(page)))


def _services(page: Page) -> Iterator[SectionLine]:
    bundle = page.case.bundle
    stops = service_path(bundle, page.findings[0].events[0] if page.findings else None)
    others = set(bundle.overview.services) - {stop.node.name for stop in stops}
    if stops:
        yield SectionLine(Priority.SERVICE_PATH, service_path_line(stops))
    if others or bundle.overview.status != "failed":  # else the path has named each service, and the failure
        yield from _own_times(bundle)


def _own_times(bundle: Bundle) -> Iterator[SectionLine]:
    """List a trace's services: those with failures first, then by the time that they spent themselves."""
    steps = [step for step in bundle.of(HttpServer, HttpClient, DbQuery, Span) if step.service]
    services = groups(steps, lambda step: step.service)
    if len(services) < 2 or bundle.overview.agent or bundle.of(UiAction) or bundle.abridged:
        return
    totals = [(len([step for step in own if step.failed]), sum(map(bundle.own_time, own)), own) for own in services]
    parts = []
    for failures, own_ms, own in sorted(totals, key=lambda total: total[:2], reverse=True):
        failed = f", {failures} failed" if failures else ""
        service = name(own[0].service or "", 40)
        parts.append(f"{service} ({phrases.count(len(own), 'step')}{failed}, {phrases.duration(own_ms)})")
    yield SectionLine(Priority.TRAFFIC, f"Services, with their own time: {phrases.listed(parts, _MAX_LISTED)}.")


def _requests(bundle: Bundle) -> Iterator[SectionLine]:
    """Count the requests of a page."""
    requests = bundle.of(HttpClient)
    if len(requests) < _MIN_REQUESTS or bundle.of(HttpServer) or bundle.abridged:
        return
    outcomes = Counter(f"{request.status_code:.0f}" if request.status_code else "no reply" for request in requests)
    counts = ", ".join(f"{number} with {status}" for status, number in sorted(outcomes.items()))
    hosts = phrases.listed([host for host, _ in Counter(map(_host, requests)).most_common()], _MAX_LISTED)
    yield SectionLine(Priority.TRAFFIC, f"{len(requests)} requests to {hosts}: {counts}.")
    slowest = max(requests, key=lambda request: request.duration_ms or 0)
    if slowest.duration_ms:
        text = f"Slowest: {label(slowest)} in {phrases.duration(slowest.duration_ms)}"
        yield SectionLine.citing(Priority.SLOWEST_REQUEST, text, [slowest])


def _host(request: HttpClient) -> str:
    return name(request.url.partition("//")[2].partition("/")[0].partition("?")[0] or "?", 60)


def _page_actions(bundle: Bundle) -> Iterator[SectionBody]:
    """List the last actions in the page, up to the last one that failed."""
    actions = bundle.of(UiAction)
    if len(actions) < 2:
        return
    end = max((place for place, action in enumerate(actions, 1) if action.failed), default=len(actions))
    items = [
        SectionLine.citing(
            Priority.PAGE_ACTION, f"  {action_line(action)}{' failed' if action.failed else ''}", [action], place
        )
        for place, action in enumerate(actions[:end][-_MAX_ACTIONS:])
    ]
    heading = f"Actions ({len(items)} of {len(actions)}):" if len(items) < len(actions) else "Actions:"
    yield SectionBody(Section.PAGE_ACTIONS, heading, items)


def _steps(page: Page) -> Iterator[SectionLine]:
    """List what the run did, with its values, and then its replies."""
    bundle, head = page.case.bundle, page.case.bundle.head
    if bundle.overview.agent or not head:
        return
    events = [head, *bundle.descendants(head)] if isinstance(head, Test) else bundle.events
    blamed = (finding.events[0] for finding in page.findings[:_FINDINGS_LIKELY_SHOWN] if not finding.never_merge)
    quoted = {event for event in blamed if isinstance(event, Log)}
    steps = [event for event in events if is_informative(bundle, event) and event not in quoted]
    notable = notable_steps(page.case, page.findings)
    folded = folded_steps(page.case, steps, notable, page.scaled(1))
    steps = [step for step in steps if step not in folded]
    repeats = fold_repeats(bundle, steps)
    given = {text for run in page.case.runs for text in run.input_values}
    # Among equals the later step wins, because a request begins with routing and permissions.
    weights = {
        step: (step in notable) + relevance(bundle, step, given) + place / (10 * len(steps))
        for place, step in enumerate(steps)
    }
    ranked = sorted(repeats, key=lambda step: -_priority(step).of_line(weights[step]))
    kept = set(ranked[: page.scaled(_STEPS_AT_DEFAULT_BUDGET)])
    room = max(_MIN_ROOM, min(_SHARED_ROOM // max(1, len(kept)), _MAX_ROOM))
    room *= max(1, page.budget.tokens // DEFAULT_TOKENS)
    steps = [step for step in steps if step in kept]
    for place, step in enumerate(steps):
        rows = [row for row in bundle.children(step) if isinstance(row, DbRow)][:_ROWS_PER_WRITE]
        lines = [cache_step(page, step, room // 2)] if isinstance(step, Cache) else None
        text, *details = lines or step_lines(step, rows, room, steps[:place])
        text += f" (one of {repeats[step]} like it)" if repeats[step] else ""
        yield SectionLine.citing(_priority(step), f"  {text}", [step, *rows], weights[step], details)
    if line := folded_line(folded):
        yield SectionLine.citing(Priority.FOLDED_STEPS, f"  {line}", list(folded))
    for step in steps:
        if isinstance(step, HttpServer) and has_notable_reply(step):
            yield SectionLine.citing(Priority.REPLY, f"  {reply_line(step, room + 100)}", [step])


def _priority(step: Event) -> Priority:
    match step:
        case DbQuery() if ends_transaction(step):
            return Priority.TRANSACTION_END_STEP
        case DbQuery() if is_write(step) or step.failed:
            return Priority.WRITE_STEP
        case DbQuery():
            return Priority.EMPTY_READ_STEP if step.row_count == 0 else Priority.READ_STEP
        case Cache() if step.failed or step.operation in ("delete", "clear"):
            return Priority.CALL_STEP
        case Cache():
            return Priority.CACHE_HIT_STEP if step.hit else Priority.CACHE_STEP
        case Log():
            return _LOG_PRIORITIES.get(step.level.lower(), Priority.WARNING_STEP)
        case Span():
            return Priority.SPAN_WITH_VALUES_STEP if has_values(step) else Priority.SPAN_STEP
    return _STEP_PRIORITIES[type(step)]


def _notes(bundle: Bundle) -> Iterator[SectionLine]:
    notes = bundle.of(Note)
    if bundle.overview.tags:
        tags = phrases.listed([name(tag, 60) for tag in bundle.overview.tags], _MAX_LISTED)
        yield SectionLine(Priority.TAGS, f"Tags: {tags}", [note for note in notes if not note.text])
    for place, note in enumerate([note for note in notes if note.text][-_MAX_NOTES:]):
        subject = bundle.by_id.get(note.parent or "")
        heading = f"Note on e{subject.seq}" if subject else "Note"
        yield SectionLine.citing(Priority.NOTE, f"{heading}: {quote(note.text, 400)}", [note], place)


def _path(page: Page) -> Iterator[SectionLine]:
    if not page.findings or is_coding_run(page.case.bundle):  # in a coding run, every earlier call is an ancestor
        return
    steps = path_to(page.case.bundle, page.findings[:LEADING_FINDINGS])
    if len(steps) < 2:
        return
    ends = steps[:_PATH_ENDS] + steps[_PATH_ENDS:][-_PATH_ENDS:]
    parts = [f"{label(step)} {phrases.cite([step.seq])}" for step in ends]
    if len(steps) > len(ends):
        parts.insert(_PATH_ENDS, f"{len(steps) - len(ends)} more")
    yield SectionLine(Priority.PATH, f"Path: {' -> '.join(parts)}", steps)
