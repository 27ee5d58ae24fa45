"""Requests, queries, tests, commands and spans that failed. A failure that only passes on another is merged into it."""

from collections.abc import Iterator

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_operation, message_shape, step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._findings.retries import successful_retries
from crumbs_mcp._render.labels import at, label, outcome, statement
from crumbs_mcp._render.quoting import gutter, quote, value

_KINDS = ("http.server", "http.client", "db.query", "test", "process", "span", "ui.action")
_OUTPUT_LINES = 6


def detect(case: Case) -> Iterator[Evidence]:
    bundle = case.bundle
    failed = [event for event in bundle.of_kind(*_KINDS) if event.failed]
    passing_on = {event.parent for event in failed}
    retries = case.derived(successful_retries)
    yield from _retried([event for event in failed if event.kind == "http.client" and event in retries], retries)
    for group in groups((event for event in failed if not _is_past(bundle, event, retries)), _sameness):
        event = group[0]
        if (
            event.kind == "db.query"
            and any(run.refused for run in case.runs[:1])
            and "Integrity" in event.text("error")
        ):
            continue  # the constraint is how the request was checked
        above = [other for one in group[:100] for other in bundle.ancestors(one) if other.failed]
        error = event.text("error") or event.text("message")
        if event.kind == "db.query":
            went_on = " and the application went on" if bundle.overview.status == "ok" else ""
            title = f"{label(event)} failed{at(event)}{went_on}"
        elif event.kind == "ui.action":
            title = f"In the page: {label(event)}"
        else:
            title = (
                f"{outcome(event)} failed{at(event)}" if not event.number("status_code") else outcome(event) + at(event)
            )
        # Where a failure starts says more than the work that it brought down.
        score = 60 if event.id in passing_on else 80 if is_operation(event) or above else 74
        yield Evidence(
            title + (f": {quote(error, 300)}" if error else "") + times(group), score, group, _details(event), above
        )


def _is_past(bundle: Bundle, event: Event, retries: dict[Event, Event]) -> bool:
    """Whether a failure was made good: by a retry of it or of the call that it answered, or by a later turn."""
    if event.kind == "http.server":
        return bundle.by_id.get(event.parent or "") in retries and bundle.overview.status != "failed"
    if event.kind == "span" and "transcript" in event.data:
        return bundle.overview.last_turn == "error" or bundle.overview.status != "failed"  # see `coding_run`
    return event in retries


def _retried(calls: list[Event], retries: dict[Event, Event]) -> Iterator[Evidence]:
    """A request that succeeded in the end is no failure, but its earlier attempts may explain a delay."""
    for group in groups(calls, _sameness):
        first = group[0]
        got = quote(first.text("error")) if first.text("error") else f"{first.number('status_code') or 0:.0f}"
        title = f"{label(first)}{at(first)} succeeded when it was retried, after {got}{times(group)}"
        yield Evidence(title, 42, [*group, retries[first]])


def _sameness(event: Event) -> tuple[object, ...]:
    return event.kind, event.service, step_name(event), event.number("status_code"), message_shape(event.text("error"))


def _details(event: Event) -> list[str]:
    lines = [statement(event)] if event.text("statement") else []
    if event.data.get("response_body") not in (None, ""):
        lines.append(f"Reply: {value(event.data['response_body'], 300)}")
    output = [line for line in event.text("output")[-20_000:].split("\n") if line.strip()]
    return lines + [gutter("", line, 200) for line in output[-_OUTPUT_LINES:]]
