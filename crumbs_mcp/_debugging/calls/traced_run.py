"""A run with its trace, and the lookups that the trace's flat lists lack."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.calls import CallTrace, ExceptionHandler, FunctionCall, TracedException, TracedFunction
from crumbs_core.model.kinds import ExceptionEvent
from crumbs_mcp._debugging.calls.names import definition_of
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.traces import load_traces, traced_runs
from crumbs_mcp._source import Source

_PROTOCOL_EXCEPTIONS = frozenset({"AttributeError", "IndexError", "KeyError", "StopAsyncIteration", "StopIteration"})
"""They tell `hasattr`, a loop or a mapping's `get` that there is nothing, and no handler of the project sees them."""


class Catch(NamedTuple):
    exception: TracedException
    handler: ExceptionHandler


class TracedRun:
    """A call is named by its place in the trace's list, and so is a function."""

    def __init__(self, run: Run, trace: CallTrace) -> None:
        self.operation = run.operation
        self.trace = trace
        reported = {exception.type for exception in run.of(ExceptionEvent)}
        self.routine_exceptions = _PROTOCOL_EXCEPTIONS - reported if reported or not run.failed else frozenset()
        """The types that are not taken for a failure when they leave the project's code."""
        self.calls_of: defaultdict[int, list[int]] = defaultdict(list)
        """By function, its recorded calls."""
        self.callees: defaultdict[int | None, list[int]] = defaultdict(list)
        """By call, the calls that it made."""
        self.catches: defaultdict[int | None, list[Catch]] = defaultdict(list)
        """By call, what its handlers caught. A handler is listed only for the first call in which it did."""
        self.origins = {exception.call: exception for exception in trace.exceptions}
        """By call, the last exception that was first seen in it."""
        for number, call in enumerate(trace.calls):
            self.calls_of[call.function].append(number)
            self.callees[call.parent].append(number)
        for exception in trace.exceptions:
            for handler in exception.handlers:
                self.catches[handler.call].append(Catch(exception, handler))

    def function_of(self, call: int) -> TracedFunction:
        return self.trace.functions[self.trace.calls[call].function]

    def only_counted(self, function: int) -> int:
        """Return the number of a function's calls that were not recorded."""
        return max(0, self.trace.functions[function].count - len(self.calls_of[function]))

    def first_raised_in(self, call: int) -> TracedException | None:
        """Return the exception that left a call, if this call is where the trace first saw it."""
        raised, exception = self.trace.calls[call].raised, self.origins.get(call)
        return exception if raised and exception and exception.type == raised.type else None


def load_runs(source: Source, bundle: Bundle) -> list[TracedRun]:
    """Return the runs of a bundle that have a readable trace, in order."""
    return [TracedRun(run, trace) for run, trace in load_traces(source, traced_runs(bundle)).items()]


def functions_of(runs: Iterable[TracedRun]) -> list[TracedFunction]:
    """Return each function that the runs have, once."""
    return list({definition_of(function): function for run in runs for function in run.trace.functions}.values())


def result_of(call: FunctionCall) -> Any:
    """Return what a call returned, which the trace stores under the function's name."""
    return next(iter((call.result or {}).values()), None)


def yields_of(call: FunctionCall) -> list[Any]:
    return [value for named in call.yields for value in named.values()]
