"""Which blocks the failing runs share and the passing runs avoid, by the Ochiai coefficient."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.facts import Coverage, Evidence
from crumbs_mcp._debugging.execution.peers import Peer

_SHARPNESS = 3
"""The power to which a coefficient is raised, as a share of the best, so that only those near the best count."""


class _Block(NamedTuple):
    ochiai: float
    number: int
    failing: int
    passing: int


def find(contrast: Contrast) -> Iterator[Evidence]:
    passing, failing = contrast.peers.passing, _same_cause(contrast)
    if not passing and not failing:
        return
    best = {id: _best_block(contrast, id, failing) for id in contrast.blocks}
    highest = max((block.ochiai for block in best.values()), default=1)
    for id, block in best.items():
        if not failing and block.passing == len(passing):
            continue
        code = contrast.execution.functions[id].blocks[block.number]
        facts = Coverage(block.failing, len(failing) + 1, block.passing, len(passing))
        yield Evidence(id, code.lines[0] if code.lines else code.line, facts, (block.ochiai / highest) ** _SHARPNESS)


def _same_cause(contrast: Contrast) -> list[Peer]:
    return contrast.peers.failing


def _best_block(contrast: Contrast, function: str, failing: list[Peer]) -> _Block:
    in_failing = Counter(peer.blocks.get(function, 0) for peer in failing)
    in_passing = Counter(contrast.passing_blocks[function])
    blocks = []
    for number in range(len(contrast.execution.functions[function].blocks)):
        if number == 0 or contrast.blocks[function] >> number & 1:
            failed, passed = 1 + _runs_with(in_failing, number), _runs_with(in_passing, number)
            blocks.append(_Block(failed / math.sqrt((1 + len(failing)) * (failed + passed)), number, failed, passed))
    return max(blocks, key=lambda block: block.ochiai)


def _runs_with(runs_by_blocks: Counter[int], block: int) -> int:
    return sum(runs for bits, runs in runs_by_blocks.items() if bits >> block & 1)
