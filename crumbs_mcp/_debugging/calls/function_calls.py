"""One function's calls, with identical ones folded and unusual ones first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._debugging.calls.lines import as_ranges, lines_of_all_calls, lines_run
from crumbs_mcp._debugging.calls.names import definition_of
from crumbs_mcp._debugging.calls.traced_run import TracedRun, result_of, yields_of
from crumbs_mcp._findings.code import CodeLocation

_DECIDED_BY_A_CONDITION = ("then", "else", "loop", "case", "except")


@dataclass(frozen=True)
class Branch:
    """A branch that was taken. `kind` is `then`, `else`, `loop`, `case` or `except`."""

    line: int
    kind: str
    condition: str
    values: dict[str, Any] = field(compare=False)
    """The condition's variables. They are recorded only the first time that a run takes the branch."""


@dataclass(frozen=True)
class CallException:
    type: str
    args: Any
    """They are known only for the first exception of a type from one place."""
    line: int | None


@dataclass
class CallDetail:
    """`count` identical calls. `event` is the seq of the operation in which the first was made."""

    event: int
    arguments: dict[str, Any]
    outcome: str
    """`returned`, `raised` or `unfinished`."""
    result: Any
    yields: list[Any]
    raised: CallException | None
    caught: list[CallException]
    caller: CodeLocation | None
    callees: list[str]
    lines: list[tuple[int, int]]
    """The first and last line of each stretch that ran."""
    branches: list[Branch]
    partial: bool
    """Whether a limit let only part of it be recorded, so that arguments, lines and branches may lack some."""
    count: int = 1

    @property
    def path(self) -> tuple[object, ...]:
        return self.partial, self.raised and self.raised.type, tuple(self.lines), frozenset(self.branches)


@dataclass(frozen=True)
class FunctionCalls:
    function: TracedFunction
    calls: list[CallDetail]
    lines: list[tuple[int, int]]
    """The stretches that any call ran, recorded or not."""
    only_counted: int
    """The calls that a limit or an export left out."""
    branches_of_counted: list[Branch]
    """The branches that were first taken by a call which was only counted."""
    is_excerpt: bool


def function_calls(runs: Sequence[TracedRun], wanted: TracedFunction) -> FunctionCalls:
    """Gather the calls of a function that at least one of the runs has."""
    found = [
        (run, number)
        for run in sorted(runs, key=lambda run: not run.operation.failed)
        for number, function in enumerate(run.trace.functions)
        if definition_of(function) == definition_of(wanted)
    ]
    details = [call_detail(run, call) for run, function in found for call in run.calls_of[function]]
    return FunctionCalls(
        wanted,
        _unusual_first(_folded(details)),
        as_ranges({line for run, function in found for line in lines_of_all_calls(run, function)}, wanted),
        sum(run.only_counted(function) for run, function in found),
        list(dict.fromkeys(branch for run, function in found for branch in _branches(run, function, None))),
        any(run.trace.excerpt for run, _ in found),
    )


def call_detail(run: TracedRun, number: int) -> CallDetail:
    call = run.trace.calls[number]
    outcome = "unfinished" if call.result is None else "returned"
    caller = None if call.parent is None else run.function_of(call.parent)
    return CallDetail(
        event=run.operation.seq,
        arguments=call.arguments,
        outcome="raised" if call.raised else outcome,
        result=None if call.raised else result_of(call),
        yields=yields_of(call),
        raised=CallException(call.raised.type, _raised_args(run, number), call.raised.line) if call.raised else None,
        caught=[CallException(exception.type, exception.args, by.line) for exception, by in run.catches[number]],
        caller=CodeLocation(caller.file, call.line, caller.function) if caller else None,
        callees=list(dict.fromkeys(run.function_of(callee).function for callee in run.callees[number])),
        lines=as_ranges(lines_run(run, number), run.function_of(number)),
        branches=list(_branches(run, call.function, number)),
        partial=call.partial,
    )


def _raised_args(run: TracedRun, number: int) -> Any:
    """Follow an exception down to the call in which it began."""
    calls = run.trace.calls
    while not (exception := run.first_raised_in(number)):
        raised = calls[number].raised
        callees = run.callees[number]
        inner = calls[callees[-1]].raised if callees else None
        if not (raised and inner and inner.type == raised.type):
            return None
        number = callees[-1]
    return exception.args


def _branches(run: TracedRun, function: int, call: int | None) -> Iterator[Branch]:
    values = {one.block: one.values for one in run.trace.branches if one.call == call and one.function == function}
    taken = list(values) if call is None else run.trace.calls[call].blocks
    for number in taken:
        block = run.trace.functions[function].blocks[number]
        if block.kind in _DECIDED_BY_A_CONDITION and block.condition:
            yield Branch(block.line, block.kind, block.condition, values.get(number, {}))


def _folded(details: list[CallDetail]) -> list[CallDetail]:
    groups: dict[tuple[object, ...], CallDetail] = {}
    for detail in details:
        key = (repr((detail.arguments, detail.outcome, detail.result, detail.yields)), detail.caller, detail.path)
        if key in groups:
            groups[key].count += 1
        else:
            groups[key] = detail
    return list(groups.values())


def _unusual_first(details: list[CallDetail]) -> list[CallDetail]:
    """One call of each path comes before the rest: those that raised, those that caught, and then the rarest."""
    calls_on_path: Counter[tuple[object, ...]] = Counter()
    first_of_path, rest = [], []
    for detail in details:
        if calls_on_path[detail.path]:
            rest.append(detail)
        else:
            first_of_path.append(detail)
        calls_on_path[detail.path] += detail.count

    def usualness(detail: CallDetail) -> tuple[bool, bool, bool, int]:
        return not detail.raised, not detail.caught, detail.partial and not detail.branches, calls_on_path[detail.path]

    return [*sorted(first_of_path, key=usualness), *sorted(rest, key=usualness)]
