"""The exception that failed a run, and the functions that only report it."""

from dataclasses import dataclass

from crumbs_core.model.kinds import ExceptionEvent
from crumbs_mcp._debugging.execution.execution import Execution, LinkedCall, Moment, Raise
from crumbs_mcp._runs.run import Run


@dataclass(frozen=True)
class Failure:
    event: ExceptionEvent | None = None
    raised: Raise | None = None
    """None if the exception did not pass through the application's code, as with a test's assertion."""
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
        if raised := _raise_of(event, execution):
            return Failure(event, raised, _last_call_ended_by(raised, execution))
    if events or not run.failed or not execution.raises:
        return Failure(next(iter(events), None))
    raised = execution.raises[-1]  # the application made an error reply of it, and logged nothing
    return Failure(None, raised, _last_call_ended_by(raised, execution))


def reporting_functions(failure: Failure, execution: Execution) -> set[str]:
    """Return the ids of the functions that first ran after the exception, or that belong to its class."""
    if not failure.raised:
        return set()
    of_class = f"{failure.raised.exception.type}."
    return {
        id
        for id, calls in execution.calls_of.items()
        if failure.precedes(calls[0].start)
        or (calls[0].function.function.startswith(of_class) and not calls[0].record.raised)
    } - {failure.raised.function.id}


def _raise_of(event: ExceptionEvent, execution: Execution) -> Raise | None:
    places = {(frame.file, frame.line) for frame in event.frames}
    matching = (one for one in reversed(execution.raises) if one.exception.type == event.type)
    return next((one for one in matching if (one.function.file, one.exception.line) in places), None)


def _last_call_ended_by(raised: Raise, execution: Execution) -> LinkedCall | None:
    """A trace lists an exception once, at its first occurrence, but it is the last one that failed the run."""
    place = (raised.exception.type, raised.exception.line)
    calls = execution.calls_of.get(raised.function.id, [])
    ended = [
        call for call in calls if call.record.raised and (call.record.raised.type, call.record.raised.line) == place
    ]
    innermost = [call for call in ended if not any(child in ended for child in call.children)]
    return max(innermost, key=lambda call: call.end, default=None)
