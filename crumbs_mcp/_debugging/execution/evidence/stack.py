"""The functions through which the run's exception went, the innermost first."""

from collections.abc import Iterator

from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._debugging.execution.appearances import texts_in
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import LinkedCall, place_of
from crumbs_mcp._debugging.execution.facts import Evidence, OnStack
from crumbs_mcp._debugging.execution.symptoms import STATEMENT_START, with_plain_placeholders


def find(contrast: Contrast) -> Iterator[Evidence]:
    failure = contrast.failure
    if not failure.raised:
        return
    calls: dict[str, LinkedCall] = {}
    call = failure.call
    while call:
        calls.setdefault(call.function.id, call)
        call = call.parent
    lines: dict[str, int] = {}
    for function, line in _frames(contrast):
        lines.setdefault(function.id, line)
    rejected = _rejected_statement(contrast)
    place = 1 if rejected else 0  # the first place is then that of the function which built it
    for depth, (id, line) in enumerate(lines.items()):
        if id in contrast.blocks and not (rejected and id in calls and _was_given(calls[id], rejected)):
            facts = OnStack(failure.raised.exception.type, depth)
            yield Evidence(id, line, facts, 1 / (1 + place), place_of(calls.get(id)))
            place += 1


def _rejected_statement(contrast: Contrast) -> str:
    """Return the start of the statement, if the run's exception is the database's answer to one."""
    exception = contrast.failure.event
    message = exception.message.partition("\n")[0] if exception else ""
    for query in reversed(contrast.run.queries):
        said = query.error.partition("\n")[0].partition(": ")[2]
        if query.failed and said and said in message:
            return query.statement[:STATEMENT_START]
    return ""


def _was_given(call: LinkedCall, statement: str) -> bool:
    start = with_plain_placeholders(statement)
    return any(with_plain_placeholders(text).startswith(start) for text in texts_in([call.arguments]))


def _frames(contrast: Contrast) -> Iterator[tuple[TracedFunction, int]]:
    failure = contrast.failure
    if failure.event and failure.raised and failure.event.type == failure.raised.exception.type:
        causes = [thrown for thrown in failure.event.chain if thrown.relation == "cause"]
        for thrown in (*reversed(causes), failure.event):
            for frame in thrown.own_frames:
                if frame.line and (function := contrast.execution.function_at(frame.file, frame.line)):
                    yield function, int(frame.line)
    elif failure.raised:
        yield failure.raised.function, failure.raised.exception.line or failure.raised.function.line
        call = failure.call
        while call and call.parent:
            yield call.parent.function, call.record.line or call.parent.function.line
            call = call.parent
