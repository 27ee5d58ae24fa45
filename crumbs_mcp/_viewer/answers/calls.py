"""The folded call tree, and a function with its source and its calls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._debugging.calls import wording
from crumbs_mcp._debugging.calls.absence import why_absent
from crumbs_mcp._debugging.calls.function_calls import Branch, CallDetail, call_detail, function_calls
from crumbs_mcp._debugging.calls.lines import statement_lines
from crumbs_mcp._debugging.calls.source_code import FunctionSource, read_source
from crumbs_mcp._debugging.calls.traced_run import TracedRun, functions_of, load_runs
from crumbs_mcp._debugging.calls.tree import CallNode, fold
from crumbs_mcp._debugging.calls.wording.tree_text import node_words, run_heading
from crumbs_mcp._debugging.execution.facts import CallPlace, RankedFunction
from crumbs_mcp._debugging.execution.ranking import ranking
from crumbs_mcp._findings.case import Case
from crumbs_mcp._render.parts import Part, parts, split_at_quotes
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.event import exact

_CALLS_LISTED = 200
_FUNCTIONS_IN_A_FILE = 500

Mark = Literal["failure", "raised", "caught"] | None
CallRow = tuple[str, int, Mark, tuple[str, ...]]
"""A function's id, the row's depth, what it has to do with exceptions, and its text, split at the quotes."""


@dataclass
class FunctionPlace:
    id: str
    file: str
    function: str
    line: int
    end_line: int


@dataclass
class RunTree:
    heading: list[Part]
    failed: bool
    rows: list[CallRow]
    suspect_calls: list[tuple[int, CallDetail]]
    """Each call that a suspect's reason is about, after the index of the row that it is folded into."""


@dataclass
class CallTree:
    """Without runs, `notices` says why there are none."""

    notices: list[list[Part]]
    functions: list[FunctionPlace]
    runs: list[RunTree]


@dataclass
class FunctionAnswer:
    place: FunctionPlace
    source: FunctionSource | None
    statements: list[int]
    """The first line of each statement, whether it ran or not."""
    lines: list[tuple[int, int]]
    """The stretches that any call ran."""
    count: int
    """All its calls, also those that `calls` lacks."""
    calls: list[CallDetail]
    other_branches: list[Branch]
    """Those that were first taken by a call which was not recorded."""


def tree(source: Source, id: str) -> CallTree:
    bundle = source.bundle(id)
    return _tree(source, bundle, load_runs(source, bundle))


def function(source: Source, id: str, function: str) -> FunctionAnswer:
    runs = load_runs(source, source.bundle(id))
    found = next((one for run in runs for one in run.trace.functions if one.id == function), None)
    if found is None:
        raise CrumbsError("This bundle has no such function. Reload the page.")
    return replace(_function(runs, found), source=read_source(source.store, found))


def recorded_answers(source: Source, bundle: Bundle) -> dict[str, object]:
    """Return the answers for an exported page. They hold nothing from the checkout."""
    runs = load_runs(source, bundle)
    functions = {f"function {one.id}": _function(runs, one) for one in functions_of(runs)[:_FUNCTIONS_IN_A_FILE]}
    return {"calls": _tree(source, bundle, runs), **functions}


def _tree(source: Source, bundle: Bundle, runs: Sequence[TracedRun]) -> CallTree:
    functions = {one.id: _place(one) for run in runs for one in run.trace.functions}
    if not functions:
        return CallTree([[wording.ABSENCE[why_absent(bundle, runs)]]], [], [])
    suspects = [] if bundle.received_in_part else ranking(Case(source, bundle)).suspects
    trees = [_run_tree(run, suspects) for run in runs]
    notices = [parts(note) for note in wording.omissions(bundle, runs)]
    return CallTree(notices, list(functions.values()), [one for one in trees if one.rows])


def _run_tree(run: TracedRun, suspects: Sequence[RankedFunction]) -> RunTree:
    nodes, places = fold(run), {(suspect.function, suspect.call) for suspect in suspects}
    suspect_calls = [
        (index, _exact_call(call_detail(run, call)))
        for index, node in enumerate(nodes)
        for call in node.calls
        if (node.function.function, CallPlace(run.operation.id, run.trace.calls[call].start)) in places
    ]
    return RunTree(parts(run_heading(run)), run.operation.failed, list(map(_row, nodes)), suspect_calls)


def _place(function: TracedFunction) -> FunctionPlace:
    return FunctionPlace(function.id, function.file, function.function, function.line, function.end_line)


def _row(node: CallNode) -> CallRow:
    mark: Mark = "failure" if node.began_failure else "raised" if node.raised else "caught" if node.catches else None
    return node.function.id, node.depth, mark, split_at_quotes(" ".join(["", *node_words(node)]))


def _function(runs: Sequence[TracedRun], function: TracedFunction) -> FunctionAnswer:
    found = function_calls(runs, function)
    return FunctionAnswer(
        place=_place(function),
        source=None,
        statements=statement_lines(function),
        lines=found.lines,
        count=found.only_counted + sum(call.count for call in found.calls),
        calls=[_exact_call(call) for call in found.calls[:_CALLS_LISTED]],
        other_branches=[_exact_branch(branch) for branch in found.branches_of_counted],
    )


def _exact_call(call: CallDetail) -> CallDetail:
    return replace(
        call,
        arguments={name: exact(value) for name, value in call.arguments.items()},
        result=exact(call.result),
        yields=list(map(exact, call.yields)),
        raised=call.raised and replace(call.raised, args=exact(call.raised.args)),
        caught=[replace(one, args=exact(one.args)) for one in call.caught],
        branches=list(map(_exact_branch, call.branches)),
    )


def _exact_branch(branch: Branch) -> Branch:
    return replace(branch, values={name: exact(value) for name, value in branch.values.items()})
