"""Where a run left the path of its passing peers: the blocks that only it took, and those that only it skipped."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import Branch, Execution, place_of
from crumbs_mcp._debugging.execution.facts import (
    Condition,
    Evidence,
    MissingBranch,
    MissingCall,
    NewBranch,
    NewCombination,
    NewFunction,
)

_MIN_PEERS_FOR_MISSING = 2
_SURE_FROM = 5
"""With so many passing runs of a function, a difference in its path has half its strength."""
_DECAY = 0.25
"""Later differences are often consequences of the first, so each is this much weaker than the first."""


def find(contrast: Contrast) -> Iterator[Evidence]:
    if contrast.peers.passing:
        yield from _new_branches(contrast)
        yield from _new_functions(contrast)
        yield from _new_combinations(contrast)
        yield from _missing_branches(contrast)
        yield from _missing_calls(contrast)


def _in_order(place: float) -> float:
    return 1 / (1 + _DECAY * place)


def _places(execution: Execution, count: int) -> Sequence[float]:
    """Where the order of some differences is not known, they share the middle place."""
    return range(count) if execution.is_ordered else [(count - 1) / 2] * count


def _certainty(passing: int) -> float:
    """A function that few passing runs ran has not shown its usual paths yet."""
    return passing / (passing + _SURE_FROM)


def _new_branches(contrast: Contrast) -> Iterator[Evidence]:
    usual = {id: reduce(operator.or_, taken) for id, taken in contrast.passing_blocks.items() if taken}
    first: dict[str, Branch] = {}
    for branch in contrast.execution.branches:
        id = branch.function.id
        if id in usual and (contrast.blocks[id] & ~usual[id]) >> branch.block & 1:
            first.setdefault(id, branch)
    for place, (id, branch) in zip(_places(contrast.execution, len(first)), first.items(), strict=True):
        block = branch.function.blocks[branch.block]
        condition = Condition(block.kind, block.condition, branch.values)
        facts = NewBranch(condition, len(contrast.passing_blocks[id]), is_first=place == 0)
        yield Evidence(id, block.line, facts, _in_order(place) * _certainty(facts.passing), place_of(branch.call))


def _new_functions(contrast: Contrast) -> Iterator[Evidence]:
    """One new branch can lead to hundreds of new functions. The more there are, the less their novelty means."""
    new = [id for id, taken in contrast.passing_blocks.items() if not taken]
    for id in new:
        if not any(id in peer.blocks for peer in contrast.peers.failing):
            yield Evidence(id, contrast.execution.functions[id].line, NewFunction(), 1 - (1 + len(new)) ** -0.5)


def _new_combinations(contrast: Contrast) -> Iterator[Evidence]:
    """Yield the functions in which this run took two blocks that passing runs take only apart."""
    for id, bits in contrast.blocks.items():
        taken, function = set(contrast.passing_blocks[id]), contrast.execution.functions[id]
        if pair := _never_together(bits & reduce(operator.or_, taken, 0) & (1 << len(function.blocks)) - 1, taken):
            (first, _), (second, call) = (contrast.execution.condition_of(function, block) for block in pair)
            certainty = _certainty(len(contrast.passing_blocks[id]))
            yield Evidence(id, function.blocks[pair[1]].line, NewCombination(first, second), certainty, call)


def _never_together(bits: int, taken: set[int]) -> tuple[int, int] | None:
    for first in range(bits.bit_length()) if bits not in taken else ():
        with_first = reduce(operator.or_, (other for other in taken if other >> first & 1), 0)
        if bits >> first & 1 and (never := bits & ~with_first):
            return first, (never & -never).bit_length() - 1
    return None


def _missing_branches(contrast: Contrast) -> Iterator[Evidence]:
    """A function that raised has skipped the rest of its blocks for that reason alone, so it is left out."""
    execution = contrast.execution
    found = []
    for id, function in execution.functions.items():
        taken = contrast.passing_blocks.get(id, [])
        if len(taken) < _MIN_PEERS_FOR_MISSING or _raised(contrast, id):
            continue
        missing = reduce(operator.and_, taken) & ~contrast.blocks[id]
        if block := next((block for number, block in enumerate(function.blocks) if missing >> number & 1), None):
            found.append((id, block.lines[0] if block.lines else block.line, len(taken)))
    for place, (id, line, passing) in zip(_places(execution, len(found)), found, strict=True):
        yield Evidence(id, line, MissingBranch(passing), _in_order(place) * _certainty(passing))


def _missing_calls(contrast: Contrast) -> Iterator[Evidence]:
    execution, others = contrast.execution, contrast.passing_executions
    if len(others) < _MIN_PEERS_FOR_MISSING:
        return
    names = {(function.file, function.function) for function in execution.functions.values()}
    callers: set[str] = set()
    for id, (call, *_) in others[0].calls_of.items():
        if not call.parent or (call.function.file, call.function.function) in names:
            continue
        caller = call.parent.function
        if caller.id in callers or caller.id not in execution.functions or _raised(contrast, caller.id):
            continue
        if all(id in peer.blocks for peer in contrast.peers.passing if caller.id in peer.blocks):
            line = call.record.line or caller.line
            yield Evidence(caller.id, line, MissingCall(call.function.function), _in_order(len(callers)))
            callers.add(caller.id)


def _raised(contrast: Contrast, function: str) -> bool:
    execution, event = contrast.execution, contrast.failure.event
    if event and not execution.is_ordered:
        own = execution.functions[function]
        return any(frame.file == own.file and own.line <= (frame.line or 0) <= own.end_line for frame in event.frames)
    return any(call.record.raised for call in execution.calls_of.get(function, []))
