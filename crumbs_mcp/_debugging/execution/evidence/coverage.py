"""How well each function explains which runs failed and which passed, judged by the blocks that they took.

A block explains them well if the runs that took it mostly failed, and those that did not take it passed. That is what
the Ochiai coefficient measures, too. A likelihood also says how sure that is, so it can be joined with other evidence.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from crumbs_core.model.calls import CodeBlock
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.facts import Coverage, Evidence

_UNRELATED_FAILURES = 0.1
"""The chance that some of the other failures have another cause."""
_INDEPENDENT_GAP = 3.0
"""Similar tests pass or fail together, so a gap in log-likelihood beyond this counts only by its logarithm."""
_SAME_PATH = 2.5
"""What a function's log-odds lose if every passing run took all the blocks that this run took in it."""
_STATEMENT_SIZE, _CONDITION_SIZE = 0.2, 0.3
"""Beside an operator or a constant, which counts as 1."""
_MAX_OPERATORS = 50
"""A block that has more is a table of numbers."""
_OWN_FACT_SHARE = 0.1
"""The share of all chances that a fact such as a crash adds to its function, however many others the run has."""


class _Block(NamedTuple):
    number: int
    is_branch: bool
    size: float
    failing: int
    passing: int
    log_likelihood: float


def find(contrast: Contrast, own_facts: Mapping[str, float]) -> Iterator[Evidence]:
    """Yield evidence for every function. Its strength is the chance that it has the fault, as a share of the best.

    `own_facts` has the strength of what only this run did in a function, though it may have taken a usual path.
    """
    peers, execution = contrast.peers, contrast.execution
    blocks = {id: list(_blocks(contrast, id)) for id in contrast.blocks}
    alone = _log_likelihood(1, 0, len(peers.failing), len(peers.passing))
    highest = max([alone, *(block.log_likelihood for some in blocks.values() for block in some)])

    def chance(size: float, log_likelihood: float) -> float:
        return size / math.pow(1 + (highest - log_likelihood) / _INDEPENDENT_GAP, _INDEPENDENT_GAP)

    chances = {}
    for id, some in blocks.items():
        covering = [taken for taken in contrast.passing_blocks[id] if not contrast.blocks[id] & ~taken]
        same_path = len(covering) / max(1, len(peers.passing))
        chances[id] = sum(chance(one.size, one.log_likelihood) for one in some) * math.exp(-_SAME_PATH * same_path)
    for place, id in enumerate(_best_in_order(contrast, blocks)):
        chances[id] *= 1 + 1 / (1 + place)
    own_fact = chance(_STATEMENT_SIZE + _OWN_FACT_SHARE * sum(chances.values()), alone)
    chances = {id: found + own_fact * own_facts.get(id, 0) for id, found in chances.items()}
    best_chance = max(chances.values(), default=1)
    for id, some in blocks.items():
        best = max(some, key=lambda block: (block.log_likelihood, block.is_branch, block.number == 0, block.size))
        code = execution.functions[id].blocks[best.number]
        condition, call = execution.condition_of(execution.functions[id], best.number)
        facts = Coverage(best.failing, 1 + len(peers.failing), best.passing, len(peers.passing), condition)
        line = code.line if code.condition else next(iter(code.lines), code.line)
        yield Evidence(id, line, facts, chances[id] / best_chance, call)


def _best_in_order(contrast: Contrast, blocks: dict[str, list[_Block]]) -> list[str]:
    """Return the functions with a best block by when the run took it, since a cause comes before its effects."""
    best = max((block.log_likelihood for some in blocks.values() for block in some), default=0)
    times = {
        id: min(contrast.execution.first_taken(id, block.number) for block in some if block.log_likelihood == best)
        for id, some in blocks.items()
        if any(block.log_likelihood == best for block in some)
    }
    return sorted(times, key=lambda id: times[id]) if contrast.peers.passing and contrast.execution.is_ordered else []


def _blocks(contrast: Contrast, function: str) -> Iterator[_Block]:
    peers = contrast.peers
    in_failing = Counter(peer.blocks.get(function, 0) for peer in peers.failing)
    in_passing = Counter(contrast.passing_blocks[function])
    runs = 1 + _runs_with(in_failing, 0) + in_passing.total()
    for number, code in enumerate(contrast.execution.functions[function].blocks):
        if contrast.blocks[function] >> number & 1:
            failing, passing = 1 + _runs_with(in_failing, number), _runs_with(in_passing, number)
            others = 1 + len(peers.failing) - failing, len(peers.passing) - passing
            is_branch = code.kind in ("then", "else") and failing + passing < runs
            yield _Block(number, is_branch, _size(code), failing, passing, _log_likelihood(failing, passing, *others))


def _runs_with(runs_by_blocks: Counter[int], block: int) -> int:
    return sum(runs for bits, runs in runs_by_blocks.items() if bits >> block & 1)


def _size(block: CodeBlock) -> float:
    """More logic has more room for a fault. A block that failing runs share may be due to its condition."""
    operators = min(max(block.operators, 0), _MAX_OPERATORS)
    return operators + _STATEMENT_SIZE * max(1, len(block.lines)) + _CONDITION_SIZE * bool(block.condition)


@functools.lru_cache(maxsize=1024)
def _log_likelihood(failing: int, passing: int, other_failing: int, other_passing: int) -> float:
    """Of all outcomes, if a block has the fault. The runs that took it fail at one rate, and the others at another."""
    others = math.log(_UNRELATED_FAILURES) + _log_chance(other_failing, other_passing) if other_failing else 0
    return _log_chance(failing, passing) + others


def _log_chance(failing: int, passing: int) -> float:
    """Of these outcomes, if every rate of failure is as likely as any other."""
    return math.lgamma(failing + 1) + math.lgamma(passing + 1) - math.lgamma(failing + passing + 2)
