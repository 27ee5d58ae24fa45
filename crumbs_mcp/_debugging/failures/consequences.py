"""Tells which exceptions only follow from one in a service that was called, so that a failure is reported once."""

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, ExceptionEvent, HttpClient, HttpServer, UiAction
from crumbs_core.model.naming import is_control, is_operation

_MAX_EXCEPTIONS, _MAX_SERVICES = 100, 20
_EARLY_SECONDS = 0.05
"""A call ends with the last byte of its reply, and a program may throw as soon as it has the status."""


def first_exceptions(bundle: Bundle) -> dict[ExceptionEvent, ExceptionEvent]:
    """For each exception that follows a failed call, return the one with which the failure began behind that call."""
    exceptions = bundle.of(ExceptionEvent)[:_MAX_EXCEPTIONS]
    if len(exceptions) < 2:
        return {}
    behind: dict[Event, ExceptionEvent] = {}
    for exception in sorted(exceptions, key=lambda one: (not one.handled, one.ts)):
        request = owner(bundle, exception)
        if isinstance(request, HttpServer) and request.failed and (call := bundle.by_id.get(request.parent or "")):
            behind[call] = exception
    steps: dict[Event | None, list[Event]] = {}
    for step in bundle.of(HttpClient, DbQuery) if behind else []:
        if not (isinstance(step, DbQuery) and is_control(step)):
            steps.setdefault(owner(bundle, step), []).append(step)
    direct = {}
    for exception in exceptions:
        if isinstance(around := owner(bundle, exception), HttpServer | UiAction):
            before = [step for step in steps.get(around, []) if step.ts <= exception.ts]
            if call := next((step for step in before if step in behind and _stopped_at(step, before, exception)), None):
                direct[exception] = behind[call]
    return {exception: first for exception in direct if (first := _first(exception, direct))}


def owner(bundle: Bundle, event: Event) -> Event | None:
    """Return the request, other run or action in a page within which an event happened."""
    return next(
        (above for above in bundle.ancestors(event) if is_operation(above) or isinstance(above, UiAction)), None
    )


def _stopped_at(call: Event, steps: list[Event], exception: ExceptionEvent) -> bool:
    """Whether a call had failed before an exception, and no step began in between."""
    ended = call.failed and call.end - _EARLY_SECONDS <= exception.ts
    return ended and not any(step.ts > call.end for step in steps)


def _first(exception: ExceptionEvent, direct: dict[ExceptionEvent, ExceptionEvent]) -> ExceptionEvent | None:
    """Parents are untrusted, and may form a circle."""
    for _ in range(_MAX_SERVICES):
        if (exception := direct[exception]) not in direct:
            return exception
    return None
