"""The sentences for exceptions, failed tests, failed steps and disconnects."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from crumbs_core.model.kinds import (
    DbQuery,
    ExceptionEvent,
    Frame,
    Http,
    Test,
    UiAction,
)
from crumbs_mcp._debugging.failures.detect_disconnects import Disconnect
from crumbs_mcp._debugging.failures.detect_exceptions import RaisedException
from crumbs_mcp._debugging.failures.detect_failed_tasks import FailedTask
from crumbs_mcp._debugging.failures.detect_failed_tests import MESSAGE_LENGTH, FailedTest
from crumbs_mcp._debugging.failures.detect_failures import FailedStep, RetriedRequest
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, frame_line, label, outcome, statement, thrown
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import times
from crumbs_mcp._render.quoting import gutter, literal, name, quote, value
from crumbs_mcp._runs.values import is_opaque

_FATES = {
    "failed": "",
    "caught": " was caught",
    "uncaught_in_page": " was uncaught in the page",
    "ended_greenlet": " ended its greenlet",
    "in_background": " ended a background task of this request, which failed without the client being told",
}
_RELATIONS = {"cause": "Caused by", "context": "Raised while handling", "member": "In the group:"}
_CHAINED, _CALLERS, _NOTES, _CONSEQUENCES = 4, 3, 3, 4
_LINES_BEFORE_QUERY = 2
_STACK_LINES, _MAX_STACK = 8, 200_000
_OUTPUT_LINES, _MAX_OUTPUT = 6, 20_000


@wording.register
def _exception(facts: RaisedException, page: Page) -> Iterator[str]:
    yield thrown(facts.type, facts.message) + _FATES[facts.fate] + times(facts.count)
    traceback = _traceback(facts.exception)
    yield from islice(traceback, _LINES_BEFORE_QUERY)
    if facts.query:
        yield f"From {statement(facts.query)}"
    yield from traceback
    for consequence in facts.consequences[:_CONSEQUENCES]:
        later, where = consequence.exception, "the page" if consequence.in_page else "its caller"
        yield f"Then {where} threw {thrown(later.type or later.name, later.message, 200)} {phrases.cite([later.seq])}"
        yield from (f"  {frame_line(frame)}" for frame in later.own_frames[:1])


def _traceback(exception: ExceptionEvent) -> Iterator[str]:
    """Yield the line that raised, the exceptions that led to it, its callers and its notes."""
    frames = exception.own_frames
    shown: set[str] = set()
    if frames:
        yield frame_line(frames[0])
        yield from _locals(frames[0], 500, shown)
        if frames[0].unmapped:
            yield f"  not mapped to its source: that file {quote(frames[0].unmapped)}"
    else:
        yield from _stack_text(exception.stacktrace)
    headline = thrown(exception.type, exception.message)
    for link in [link for link in exception.chain if thrown(link.type, link.message) != headline][:_CHAINED]:
        yield f"{_RELATIONS.get(link.relation, 'After')} {thrown(link.type, link.message, 200)}"
        origin = next(iter(link.own_frames), None)
        if origin and origin.in_app:
            yield f"  {frame_line(origin)}"
            yield from (f"  {line}" for line in _locals(origin, 250, shown))
    for frame in frames[1 : 1 + _CALLERS]:
        yield f"called from {frame_line(frame)}"
        yield from _locals(frame, 300, shown, is_origin=False)
    yield from (f"Note: {quote(note)}" for note in exception.notes[:_NOTES])


def _locals(frame: Frame, room: int, shown: set[str], *, is_origin: bool = True) -> Iterator[str]:
    """Yield a line of about `room` characters with the locals not yet `shown`, first those that the source names."""
    in_source = set(re.findall(r"\w+", frame.source))
    assignments: list[str] = []
    for variable, recorded in sorted(frame.locals.items(), key=lambda item: item[0] not in in_source):
        if room <= 0:
            break
        held = _without_internals(recorded, in_source, keep_plain=is_origin)
        key = f"{variable} {held}"
        if key not in shown and not is_opaque(held):
            shown.add(key)
            assignments.append(f"{variable} = {literal(held, 240 if variable in in_source else 100)}")
            room -= len(assignments[-1])
    if assignments:
        yield f"  locals {quote('; '.join(assignments), 900)}"


def _without_internals(held: Any, named: set[str], *, keep_plain: bool) -> Any:
    """Of an object that holds other objects, keep the attributes that the source names, and perhaps the plain ones."""
    if not isinstance(held, dict):
        return held
    if not (_is_object(held) and any(map(_is_object, held.values()))):
        return {key: _without_internals(part, named, keep_plain=False) for key, part in held.items()}
    kept = {
        key: _without_internals(part, named, keep_plain=keep_plain)
        for key, part in held.items()
        if key in named or (keep_plain and key != "__type__" and not (isinstance(part, dict) or is_opaque(part)))
    }
    if not kept:
        return f"<{held['__type__']}>"
    left_out = len(held) - len(kept) - 1
    return {"__type__": held["__type__"], **kept} | ({"…": f"+{left_out}"} if left_out else {})


def _is_object(held: Any) -> bool:
    return isinstance(held, dict) and "__type__" in held


def _stack_text(text: str) -> list[str]:
    """Return the innermost frames, which are at the end of a Python traceback and at the start of any other."""
    lines = [line.strip() for line in text[:_MAX_STACK].split("\n") if line.strip(" ^~\r")]
    innermost = lines[-_STACK_LINES:] if "most recent call last" in text else lines[:_STACK_LINES]
    return [gutter("", line, 200) for line in innermost]


@wording.register
def _failed_test(facts: FailedTest, page: Page) -> Iterator[str]:
    title = f"Test {name(facts.test.name, 200)} failed{at(facts.test)}"
    if facts.message:
        title += f": {quote(facts.message, MESSAGE_LENGTH if facts.is_leading else 120)}"
    yield title
    yield from islice(_test_details(facts), None if facts.is_leading else 1)


def _test_details(facts: FailedTest) -> Iterator[str]:
    if facts.step:
        yield f"In step {label(facts.step)} {phrases.cite([facts.step.seq])}"
    for source, lines in (("", facts.report), ("log", facts.step_output), ("output", facts.output)):
        yield from (gutter(source, line, 200) for line in lines)


@wording.register
def _failed_step(facts: FailedStep, page: Page) -> Iterator[str]:
    step = facts.step
    if isinstance(step, DbQuery):
        title = f"{label(step)} failed{at(step)}" + (" and the application went on" if facts.run_passed else "")
    elif isinstance(step, UiAction):
        title = f"In the page: {label(step)}"
    elif facts.status_code:
        title = f"{outcome(step)}{at(step)}"
    else:
        title = f"{outcome(step)} failed{at(step)}"
    if facts.error:
        title += f": {quote(facts.error, 300)}"
    yield title + times(facts.count)
    if DbQuery.statement.of(step):
        yield statement(step)
    if (body := Http.response_body.of(step)) not in (None, ""):
        yield f"Reply: {value(body, 300)}"
    output = [line for line in Test.output.of(step)[-_MAX_OUTPUT:].split("\n") if line.strip()]
    yield from (gutter("", line, 200) for line in output[-_OUTPUT_LINES:])


@wording.register
def _failed_task(facts: FailedTask, page: Page) -> Iterator[str]:
    task, exception = facts.task.operation, facts.exception
    why = thrown(exception.type or exception.name, exception.message) if exception else quote(task.error)
    citation = page.cite(exception or task, facts.task.bundle.id)
    yield f"The background task {label(task)}, which this run queued, failed{times(facts.count)} {citation}: {why}"
    if exception:
        yield from _traceback(exception)


@wording.register
def _retried_request(facts: RetriedRequest, page: Page) -> Iterator[str]:
    failure = quote(facts.error) if facts.error else f"{facts.status_code or 0:.0f}"
    request = label(facts.attempt) + at(facts.attempt)
    yield f"{request} succeeded when it was retried, after {failure}{times(facts.count)}"


@wording.register
def _disconnect(facts: Disconnect, page: Page) -> Iterator[str]:
    how = "without a proper close" if facts.is_websocket else "before the reply was complete"
    yield f"The client of {label(facts.request)} disconnected {how}{times(facts.count)}"
