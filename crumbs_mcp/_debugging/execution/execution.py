"""The traces of a run as one linked whole. A test has a trace of its own, and one for each request that it made."""

import functools
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from crumbs_core.model.calls import (
    CallTrace,
    FunctionCall,
    TracedException,
    TracedFunction,
    blocks_taken,
)
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import HttpServer
from crumbs_mcp._debugging.execution.facts import CallPlace, Condition
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.traces import load_traces
from crumbs_mcp._source import Source

Moment = tuple[int, int]
"""The number of a trace within its run, and a reading of that trace's clock."""

_TEST_CODE = re.compile(
    r"(?:^|/)(?:tests/|__(?:tests|mocks)__/|conftest\.py$|tests?\.(?:py|[cm]?[jt]s)$|test_[^/]*$|[^/]*_test\.py$)"
    r"|^test/|(?:/test/.*|\.(?:test|spec))\.[cm]?[jt]sx?$"
)


@dataclass(eq=False, slots=True)
class LinkedCall:
    function: TracedFunction
    record: FunctionCall
    place: CallPlace
    start: Moment
    end: Moment
    parent: "LinkedCall | None"

    @property
    def arguments(self) -> dict[str, Any]:
        """Without the receiver."""
        return {name: value for name, value in self.record.arguments.items() if name not in ("self", "cls")}

    @property
    def outputs(self) -> list[Any]:
        """What it yielded, or else what it returned."""
        return [value for named in self.record.yields or [self.record.result or {}] for value in named.values()]

    @property
    def is_entry(self) -> bool:
        """Whether the call came from outside the application, such as from a test."""
        return not is_test_code(self.function.file) and (not self.parent or is_test_code(self.parent.function.file))

    @property
    def last_line(self) -> int:
        """The last line of the last block that it entered, which is usually where it returned."""
        blocks = (self.function.blocks[block] for block in reversed([0, *self.record.blocks]))
        return next((block.lines[-1] for block in blocks if block.lines), self.function.line)


class Branch(NamedTuple):
    """The first time that a run took a block."""

    function: TracedFunction
    block: int
    at: Moment
    call: LinkedCall | None
    values: dict[str, Any]


class Handler(NamedTuple):
    function: TracedFunction
    line: int
    call: LinkedCall | None


class Raise(NamedTuple):
    """An exception, with the first of the application's functions that it reached."""

    exception: TracedException
    function: TracedFunction
    at: Moment
    call: LinkedCall | None
    handlers: list[Handler]


class Execution:
    """What a run's traces hold. Functions are in the order of their first calls, and the rest in that of the clock."""

    def __init__(self, traces: Iterable[tuple[Event, CallTrace]]) -> None:
        self.functions: dict[str, TracedFunction] = {}
        self.calls: list[LinkedCall] = []
        self.calls_of: dict[str, list[LinkedCall]] = {}
        self.branches: list[Branch] = []
        self.raises: list[Raise] = []
        self.calls_made = 0
        self.is_ordered = True
        """If not, every moment is the same, and the lists are in no telling order."""
        for number, (operation, trace) in enumerate(traces):
            self._add(number, operation, trace)

    @functools.cached_property
    def children(self) -> dict[LinkedCall | None, list[LinkedCall]]:
        """A call does not hold its children, because cycles would leave thousands of calls to the collector."""
        found: dict[LinkedCall | None, list[LinkedCall]] = {}
        for call in self.calls:
            found.setdefault(call.parent, []).append(call)
        return found

    def function_at(self, file: str, line: float) -> TracedFunction | None:
        """Return the innermost function that ran and holds a line."""
        holding = (one for one in self.functions.values() if one.file == file and one.line <= line <= one.end_line)
        return max(holding, key=lambda function: function.line, default=None)

    def condition_of(self, function: TracedFunction, block: int) -> tuple[Condition, CallPlace | None]:
        """Return what led to a block when the run first took it, and in which call."""
        code, branch = function.blocks[block], self._first_branches.get((function.id, block))
        values, call = (branch.values, branch.call) if branch else ({}, None)
        return Condition(code.kind, code.condition, values), place_of(call)

    def first_taken(self, function: str, block: int) -> Moment:
        """Return when the run first took a block. If a limit kept that out of the trace, it counts as late."""
        if branch := self._first_branches.get((function, block)):
            return branch.at
        return self.calls_of[function][0].start if block == 0 and function in self.calls_of else (sys.maxsize, 0)

    @functools.cached_property
    def _first_branches(self) -> dict[tuple[str, int], Branch]:
        return {(branch.function.id, branch.block): branch for branch in reversed(self.branches)}

    def _add(self, number: int, operation: Event, trace: CallTrace) -> None:
        functions = trace.functions
        self.functions |= {function.id: function for function in functions}
        self.is_ordered &= not trace.only_counted
        self.calls_made += sum(function.count for function in functions)
        calls: list[LinkedCall] = []
        for record in trace.calls:
            parent = None if record.parent is None else calls[record.parent]
            times = (number, record.start), (number, record.end or record.start)
            call = LinkedCall(functions[record.function], record, CallPlace(operation.id, record.start), *times, parent)
            calls.append(call)
            self.calls_of.setdefault(call.function.id, []).append(call)
        self.calls += calls

        def call_at(place: int | None) -> LinkedCall | None:
            return None if place is None else calls[place]

        for one in trace.branches:
            self.branches.append(
                Branch(functions[one.function], one.block, (number, one.at), call_at(one.call), one.values)
            )
        for raised in trace.exceptions:
            handlers = [Handler(functions[one.function], one.line, call_at(one.call)) for one in raised.handlers]
            self.raises.append(
                Raise(raised, functions[raised.function], (number, raised.at), call_at(raised.call), handlers)
            )


@functools.lru_cache(maxsize=4096)
def is_test_code(file: str) -> bool:
    return _TEST_CODE.search(file) is not None


def served_runs(run: Run) -> list[Run]:
    """Return the requests that the application answered in a run, which may itself be one."""
    return [Run(run.bundle, event) for event in (run.operation, *run.events) if isinstance(event, HttpServer)]


def place_of(call: LinkedCall | None) -> CallPlace | None:
    return call.place if call else None


def traced_operations(run: Run) -> list[Event]:
    """Return the operations of a run that have a digest, its own first."""
    return [event for event in (run.operation, *run.events) if "blocks" in event.record]


def blocks_of(run: Run) -> dict[str, int]:
    """By the id of each function that a run ran, the blocks that it took in any of its operations."""
    first, *others = [blocks_taken(operation) for operation in traced_operations(run)] or [{}]
    for other in others:
        for function, bits in other.items():
            first[function] = first.get(function, 0) | bits
    return first


def load_executions(source: Source, runs: Sequence[Run]) -> list[Execution]:
    """Return an execution for each run. It is empty if the run kept no trace."""
    parts = [[Run(run.bundle, operation) for operation in traced_operations(run)] for run in runs]
    loaded = load_traces(source, chain.from_iterable(parts))
    traces = {part: trace for part, trace in loaded.items() if all(function.blocks for function in trace.functions)}
    return [Execution((part.operation, traces[part]) for part in of_run if part in traces) for of_run in parts]
