"""The exception that failed a run, and the code that only reports it."""

from dataclasses import dataclass

from crumbs_core.model.kinds import ExceptionEvent
from crumbs_mcp._debugging.execution.execution import Execution, LinkedCall, Moment, Raise, is_test_code, served_runs
from crumbs_mcp._runs.run import Run

CONTROL_FLOW = ("StopIteration", "StopAsyncIteration", "CancelledError", "ImportError", "ModuleNotFoundError")


@dataclass(frozen=True)
class Failure:
    event: ExceptionEvent | None = None
    raised: Raise | None = None
    """None if no exception passed through the application's code, as with a test's assertion."""
    call: LinkedCall | None = None
    """The innermost recorded call that it ended."""

    @property
    def at(self) -> Moment | None:
        if self.call:
            return self.call.end
        return self.raised.at if self.raised else None

    def precedes(self, moment: Moment) -> bool:
        """Whether something happened after the exception, in the same trace."""
        at = self.at
        return at is not None and at[0] == moment[0] and at < moment


def find_failure(run: Run, execution: Execution) -> Failure:
    """Of a failed run's exceptions, prefer one that nothing handled and that went through the application's code."""
    events = sorted(run.of(ExceptionEvent), key=lambda event: bool(event.handled)) if run.failed else []
    for event in events:
        if (raised := _raise_of(event, execution)) and not is_test_code(raised.function.file):
            return Failure(event, raised, _last_call_ended_by(raised, execution))
    raised = _behind_error_reply(run, execution)
    return Failure(next(iter(events), None), raised, raised and _last_call_ended_by(raised, execution))


def blocks_before(failure: Failure, execution: Execution, blocks: dict[str, int]) -> dict[str, int]:
    """Return a run's blocks, except those first taken after the exception and those of the exception's class."""
    if not failure.raised:
        return blocks
    kept = dict(blocks)
    for branch in execution.branches:
        if failure.precedes(branch.at) and branch.function.id in kept:
            kept[branch.function.id] &= ~(1 << branch.block)
    of_class = f"{failure.raised.exception.type}."
    for id, (first, *_) in execution.calls_of.items():
        reports = failure.precedes(first.start) or first.function.function.startswith(of_class)
        if reports and id != failure.raised.function.id:
            kept.pop(id, None)
    return kept


def _raise_of(event: ExceptionEvent, execution: Execution) -> Raise | None:
    places = {(frame.file, frame.line) for frame in event.frames}
    matching = (one for one in reversed(execution.raises) if one.exception.type == event.type)
    return next((one for one in matching if (one.function.file, one.exception.line) in places), None)


def _behind_error_reply(run: Run, execution: Execution) -> Raise | None:
    """Return the exception of which the application made its last reply, if that is an error."""
    last = served_runs(run)[-1:]
    if not last or not (last[0].failed or last[0].refused):
        return None
    calls = [call for call in execution.calls if call.place.operation == last[0].operation.id]
    if not calls:
        return None
    trace, length = max(call.end for call in calls)

    def ended_the_work(raised: Raise) -> bool:
        """An exception that only steers a lookup is caught by a short call."""
        catcher = raised.handlers[-1].call if raised.handlers else None
        is_outer = not raised.handlers or (catcher is not None and catcher.end[1] - catcher.start[1] > length / 2)
        return is_outer and raised.call is not None and raised.call.record.raised is not None

    raises = (one for one in reversed(execution.raises) if one.at[0] == trace)
    return next((one for one in raises if one.exception.type not in CONTROL_FLOW and ended_the_work(one)), None)


def _last_call_ended_by(raised: Raise, execution: Execution) -> LinkedCall | None:
    """A trace lists an exception once, at its first occurrence, but it is the last one that failed the run."""
    place = (raised.exception.type, raised.exception.line)
    calls = execution.calls_of.get(raised.function.id, [])
    ended = [
        call for call in calls if call.record.raised and (call.record.raised.type, call.record.raised.line) == place
    ]
    outer = {call.parent for call in ended}
    innermost = [call for call in ended if call not in outer]
    return max(innermost, key=lambda call: call.end, default=None)
