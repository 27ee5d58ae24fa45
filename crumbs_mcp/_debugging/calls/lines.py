"""Works out which lines a call ran from the blocks that it took."""

import sys
from collections.abc import Collection, Iterator
from itertools import groupby, takewhile

from crumbs_core.model.calls import CodeBlock, TracedFunction, blocks_taken
from crumbs_mcp._debugging.calls.traced_run import TracedRun


def statement_lines(function: TracedFunction) -> list[int]:
    """Return the first line of each statement of a function, whether it ran or not."""
    return sorted({line for block in function.blocks for line in _lines(block)})


def lines_run(run: TracedRun, call: int) -> list[int]:
    """Return the first line of each statement that a call ran.

    An exception cuts short the blocks that are under way. Once a loop has begun, an earlier round may have finished
    them, so they count whole.
    """
    all_blocks = run.function_of(call).blocks
    blocks = [*all_blocks[:1], *(all_blocks[number] for number in run.trace.calls[call].blocks)]
    before_loops = list(takewhile(lambda block: block.kind != "loop", blocks))
    lines = {line for block in blocks[len(before_loops) :] for line in _lines(block)}
    jumps = list(_jumps(run, call, blocks))
    for block in before_loops:
        skipped = [jump for jump in jumps if block.line < jump.start]
        lines.update(line for line in _lines(block) if not any(line in jump for jump in skipped))
    return sorted(lines)


def lines_of_all_calls(run: TracedRun, function: int) -> set[int]:
    """As `lines_run`, for all calls of a function. The run's digest has the blocks of those that a limit cut."""
    calls, traced = run.calls_of[function], run.trace.functions[function]
    whole = [call for call in calls if not run.trace.calls[call].partial]
    lines = {line for call in whole for line in lines_run(run, call)}
    if len(whole) < traced.count:
        known = {block for call in whole for block in (0, *run.trace.calls[call].blocks)}
        taken = blocks_taken(run.operation).get(traced.id, 0)
        for number, block in enumerate(traced.blocks):
            if taken >> number & 1 and number not in known:
                lines.update(_lines(block))
    return lines


def as_ranges(lines: Collection[int], function: TracedFunction) -> list[tuple[int, int]]:
    """Return the first and last line of each stretch of statements that all ran."""
    stretches = (list(group) for ran, group in groupby(statement_lines(function), set(lines).__contains__) if ran)
    return [(stretch[0], stretch[-1]) for stretch in stretches]


def _lines(block: CodeBlock) -> list[int]:
    return [block.line, *block.lines] if block.kind in ("except", "case") else block.lines


def _jumps(run: TracedRun, number: int, blocks: list[CodeBlock]) -> Iterator[range]:
    """Yield the lines that each exception jumped over: up to its handler, or to the end of the function."""
    calls, call = run.trace.calls, run.trace.calls[number]
    if call.raised and call.raised.line:
        yield range(call.raised.line + 1, sys.maxsize)
    for handler in (block for block in blocks if block.kind == "except"):
        raising = [calls[callee].line for callee in run.callees[number] if calls[callee].raised]
        raising += [exception.line for exception in run.trace.exceptions if exception.function == call.function]
        if last := max((line for line in raising if line and line < handler.line), default=None):
            yield range(last + 1, handler.line)
