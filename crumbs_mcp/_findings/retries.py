"""Failures that a later attempt made good: model calls, an agent's turns, and outgoing requests."""

from collections.abc import Hashable

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_operation, request_key
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._findings.case import Case
from crumbs_recorder._shared.recent import RETRY_SECONDS

_CLOCK_ERROR = 0.002
"""Seconds. Some tracers round the start of a span to a millisecond."""
_MOST_TRACED = 200


def successful_retries(case: Case) -> dict[Event, Event]:
    """Return, for each attempt that fell short, the later attempt that succeeded. Use it through `case.derived`."""
    bundle = case.bundle
    named = {event.text("retry_of"): event for event in bundle.of_kind("llm.call", "span") if event.text("retry_of")}
    found: dict[Event, Event] = {}
    following: dict[Hashable, Event] = {}
    for event in reversed(bundle.of_kind("llm.call", "http.client", "span")):
        if event.kind == "span":  # every retry of a turn names the first attempt
            later = named.get(event.text("retry_of") or event.id)
        else:
            task = _task(bundle, event)
            later = following.get(task)
            if later and not -_CLOCK_ERROR <= later.ts - event.end <= RETRY_SECONDS:
                later = None
            if event.kind == "llm.call" and not event.failed and "context" not in event.data:
                later = None  # without the messages, the call after a cut or refused answer may be any other
            later = named.get(event.id) or later
            following[task] = event
        if later and later is not event and _fell_short(event):
            if later in found:
                found[event] = found[later]
            elif _succeeded(later):
                found[event] = later
    return found


def superseded(case: Case) -> set[Event]:
    """Return an agent's attempts that a retry made good, with the failed spans and exceptions that report them."""
    bundle = case.bundle
    attempts = {
        event: retry for event, retry in case.derived(successful_retries).items() if event.kind != "http.client"
    }
    found = set(attempts)
    for attempt, retry in list(attempts.items())[:_MOST_TRACED]:
        around = [
            span
            for span in bundle.ancestors(attempt)
            if span.kind == "span" and span.failed and not is_operation(span)
            if attempt.end - _CLOCK_ERROR <= span.end <= retry.ts + _CLOCK_ERROR
        ]
        for outer in (attempt, *around):
            found.add(outer)
            found.update(
                event
                for event in bundle.descendants(outer)
                if event.failed and event.kind != "log" and event.ts <= retry.ts + _CLOCK_ERROR
            )
    return found


def _task(bundle: Bundle, call: Event) -> Hashable:
    """Return what attempts at one call share. A model call's parent is the last thing that it was given."""
    if call.kind == "http.client":
        return request_key(call)
    given = bundle.by_id.get(call.parent or "")
    return ("text", given.text("text")) if given and given.kind == "message" else ("parent", call.parent)


def _fell_short(event: Event) -> bool:
    if event.kind == "http.client":
        return event.failed or event.number("status_code") in (408, 429)
    return event.failed or (event.kind == "llm.call" and ending_of(event.data) is not None)


def _succeeded(event: Event) -> bool:
    finished = not event.open and event.status != "unknown"
    return finished and not _fell_short(event) and (event.number("status_code") or 0) < 400
