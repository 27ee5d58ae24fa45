"""Exceptions. The log records and failed steps that report the same exception are merged into its finding."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    DbQuery,
    ExceptionEvent,
    HttpClient,
    HttpServer,
    Log,
    Process,
    Thrown,
    UiAction,
)
from crumbs_core.model.naming import is_operation, message_shape
from crumbs_mcp._debugging.failures.consequences import first_exceptions, owner
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import CodeLocation
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule

_MAX_GROUPS_WITH_SIGNS = 50
_MAX_TRACED = 100
_MIN_MESSAGE, _MAX_MESSAGE = 9, 200
"""A shorter message would be found in other errors by chance. Of a longer one, the start is compared."""

_Group = list[ExceptionEvent]
Fate = Literal["failed", "caught", "uncaught_in_page", "ended_greenlet", "in_background"]


@dataclass(frozen=True)
class Consequence:
    exception: ExceptionEvent
    in_page: bool


@dataclass(frozen=True)
class RaisedException:
    exception: ExceptionEvent
    type: str
    message: str
    fate: Fate
    count: int
    query: DbQuery | None
    """The failed query that raised it."""
    consequences: list[Consequence]
    """What its callers then raised, in other services and in the page, from the nearest outward."""


def detect(case: Case) -> Iterator[Finding]:
    bundle = case.bundle
    for place, (group, later) in enumerate(_failures(bundle)):
        exception = _leading(group)
        consequences = sorted(map(_leading, later), key=lambda one: -len(bundle.ancestors(one)))
        rule = max((_rule(bundle, one) for one in (exception, *consequences)), key=lambda rule: rule.score(0))
        searched = (exception, *consequences) if place < _MAX_GROUPS_WITH_SIGNS else ()
        signs = [_other_signs(bundle, one) for one in searched] or [[]]
        failed_work = [above for one in group[:_MAX_TRACED] for above in bundle.ancestors(one) if above.failed]
        facts = RaisedException(
            exception,
            exception.type or exception.name,
            exception.message,
            _fate(bundle, exception, rule),
            _count(bundle, exception, group) + bundle.left_out_like(group),
            next((sign for sign in signs[0] if isinstance(sign, DbQuery)), None),
            [Consequence(one, isinstance(owner(bundle, one), UiAction)) for one in consequences],
        )
        events = list(dict.fromkeys([exception, *group, *consequences, *chain.from_iterable(later)]))
        explains = [*failed_work, *chain.from_iterable(signs)]
        yield Finding(rule, facts, events, location=CodeLocation.of_exception(exception), explains=explains)


def _failures(bundle: Bundle) -> list[tuple[_Group, list[_Group]]]:
    """Return each group of like exceptions, with the groups that only follow from it."""
    found = groups(bundle.of(ExceptionEvent), _identity)
    first = first_exceptions(bundle)
    place_of = {exception: place for place, group in enumerate(found) for exception in group} if first else {}
    origins = [{place_of[first[one]] if one in first else place for one in group} for place, group in enumerate(found)]
    follows = {place: min(of) for place, of in enumerate(origins) if len(of) == 1 and place not in of}
    later: dict[int, list[_Group]] = {place: [] for place in range(len(found)) if place not in follows}
    for place, origin in follows.items():
        later[origin].append(found[place])
    return [(found[place], followers) for place, followers in later.items()]


def _leading(group: _Group) -> ExceptionEvent:
    return next((exception for exception in group if not exception.handled), group[0])


def _identity(exception: ExceptionEvent) -> Hashable:
    return exception.service, exception.name, message_shape(exception.message), CodeLocation.of_exception(exception)


def _rule(bundle: Bundle, exception: ExceptionEvent) -> Rule:
    # A test may pass although a script of its page threw, so there a passing run does not show that it was caught.
    caught_later = exception.propagated and not exception.in_page and bundle.overview.status != "failed"
    if not (exception.handled or caught_later):
        return Rule.UNCAUGHT_EXCEPTION
    if any(above.failed for above in bundle.ancestors(exception)):
        return Rule.CAUGHT_EXCEPTION_IN_FAILURE
    return Rule.CAUGHT_EXCEPTION


def _fate(bundle: Bundle, exception: ExceptionEvent, rule: Rule) -> Fate:
    if exception.in_page:
        return "uncaught_in_page"
    if exception.in_greenlet:
        return "ended_greenlet"
    request = next(filter(is_operation, bundle.ancestors(exception)), None)
    answered = isinstance(request, HttpServer) and (request.failed_after_reply or request.status == "ok")
    if answered and rule is Rule.UNCAUGHT_EXCEPTION and not exception.propagated:
        return "in_background"
    return "caught" if rule is Rule.CAUGHT_EXCEPTION else "failed"


def _count(bundle: Bundle, exception: ExceptionEvent, group: list[ExceptionEvent]) -> int:
    """Count how often an exception was raised, which may be less often than it was recorded.

    One that was logged and then escaped is recorded twice, and a tracer records it on each span that it leaves.
    """
    outer_spans = {above.id for one in group[:_MAX_TRACED] for above in bundle.ancestors(one)[1:]}
    return len([one for one in group if one.handled == exception.handled and one.parent not in outer_spans])


def _other_signs(bundle: Bundle, exception: ExceptionEvent) -> list[Event]:
    """Return the log records, queries, calls and commands that report this same exception."""
    links: list[Thrown] = [exception, *exception.chain]
    messages = [link.message[:_MAX_MESSAGE] for link in links if len(link.message) >= _MIN_MESSAGE]
    return _commands_ended_by(bundle, exception) + [
        event
        for event in bundle.of(Log, DbQuery, HttpClient)
        if (isinstance(event, Log) and event.exception == exception.name)
        or (event.failed and any(message in (event.error or Log.message.of(event)) for message in messages))
    ]


def _commands_ended_by(bundle: Bundle, exception: ExceptionEvent) -> list[Event]:
    """Return the failed commands whose last lines are the report of an uncaught exception."""
    first_line = exception.message.partition("\n")[0][:_MAX_MESSAGE]
    if exception.handled or not first_line:
        return []
    outputs = {command: str(command.data.get("output", "")) for command in bundle.of(Process) if command.failed}
    return [command for command, output in outputs.items() if f": {first_line}" in output]
