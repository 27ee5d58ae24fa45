"""The functions through which the run's exception went, the innermost first."""

from collections.abc import Iterator

from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.facts import CallPlace, Evidence, OnStack


def find(contrast: Contrast) -> Iterator[Evidence]:
    failure = contrast.failure
    if not failure.raised:
        return
    calls: dict[str, CallPlace] = {}
    call = failure.call
    while call:
        calls.setdefault(call.function.id, call.place)
        call = call.parent
    lines: dict[str, int] = {}
    for function, line in _frames(contrast):
        lines.setdefault(function.id, line)
    for depth, (id, line) in enumerate(lines.items()):
        yield Evidence(id, line, OnStack(failure.raised.exception.type, depth), 1 / (1 + depth), calls.get(id))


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
