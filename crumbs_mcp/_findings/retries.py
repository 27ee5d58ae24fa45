"""Failures that a later attempt recovered from: model calls, an agent's turns, and outgoing requests."""

from collections.abc import Hashable
from http import HTTPStatus
from itertools import islice

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Http, HttpClient, LlmCall, Log, Message, Span
from crumbs_core.model.naming import is_operation, request_key
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._findings.case import Case
from crumbs_recorder._shared.recent import RETRY_SECONDS

_CLOCK_ERROR = 0.002
"""Seconds. Some tracers round the start of a span to a millisecond."""
_MAX_TRACED = 200


def successful_retries(case: Case) -> dict[Event, Event]:
    """Return, for each attempt that fell short, the later attempt that succeeded. Use it through `case.derived`."""
    bundle = case.bundle
    declared: dict[str, Event] = {event.retry_of: event for event in bundle.of(LlmCall, Span) if event.retry_of}
    found: dict[Event, Event] = {}
    next_call: dict[Hashable, Event] = {}
    for event in reversed(bundle.of(LlmCall, HttpClient, Span)):
        if isinstance(event, Span):  # every retry of a turn names the first attempt
            retry = declared.get(event.retry_of or event.id)
        else:
            task = _task(bundle, event)
            retry = next_call.get(task)
            if event.id in declared or (retry and not _may_be_retry(event, retry)):
                retry = declared.get(event.id)
            next_call[task] = event
        if retry and retry is not event and _fell_short(event):
            if retry in found:
                found[event] = found[retry]
            elif _succeeded(retry):
                found[event] = retry
    return found


def superseded(case: Case) -> set[Event]:
    """Return an agent's attempts that a retry replaced, with the failed spans and exceptions that report them."""
    bundle = case.bundle
    retries = case.derived(successful_retries)
    attempts = {attempt: retry for attempt, retry in retries.items() if not isinstance(attempt, HttpClient)}
    found = set(attempts)
    for attempt, retry in islice(attempts.items(), _MAX_TRACED):
        around = [
            span
            for span in bundle.ancestors(attempt)
            if isinstance(span, Span) and span.failed and not is_operation(span)
            if attempt.end - _CLOCK_ERROR <= span.end <= retry.ts + _CLOCK_ERROR
        ]
        for outer in (attempt, *around):
            found.add(outer)
            found.update(
                event
                for event in bundle.descendants(outer)
                if event.failed and not isinstance(event, Log) and event.ts <= retry.ts + _CLOCK_ERROR
            )
    return found


def _task(bundle: Bundle, call: Event) -> Hashable:
    """Return what attempts at one call share. A model call's parent is the last thing that it was given."""
    if isinstance(call, HttpClient):
        return request_key(call)
    given = bundle.by_id.get(call.parent or "")
    return ("text", given.text) if isinstance(given, Message) else ("parent", call.parent)


def _may_be_retry(call: Event, later: Event) -> bool:
    if isinstance(call, LlmCall) and not call.failed and not call.has(LlmCall.context):
        return False  # without the messages, the call after a cut or refused answer may be any other
    return -_CLOCK_ERROR <= later.ts - call.end <= RETRY_SECONDS


def _fell_short(event: Event) -> bool:
    if isinstance(event, HttpClient):
        return event.failed or event.status_code in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    return event.failed or (isinstance(event, LlmCall) and ending_of(event.data) is not None)


def _succeeded(event: Event) -> bool:
    finished = not event.open and event.status != "unknown"
    return finished and not _fell_short(event) and (Http.status_code.of(event) or 0) < HTTPStatus.BAD_REQUEST
