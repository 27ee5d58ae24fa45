"""What each kind of evidence is given: a run's execution beside those of its peers."""

import math
from dataclasses import dataclass
from functools import cached_property

from crumbs_core.model.attachments import attachment_ref
from crumbs_core.model.keys import operation_key
from crumbs_mcp._debugging.execution.appearances import Appearance, appearances_before
from crumbs_mcp._debugging.execution.execution import (
    Execution,
    blocks_of,
    is_test_code,
    load_executions,
    traced_operations,
)
from crumbs_mcp._debugging.execution.failure import Failure, blocks_before, find_failure
from crumbs_mcp._debugging.execution.peers import Peers, find_peers
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run

_MAX_PEER_TRACES, _MAX_PEER_BYTES = 5, 1_500_000


@dataclass(frozen=True)
class Contrast:
    case: Case
    run: Run
    execution: Execution

    @cached_property
    def blocks(self) -> dict[str, int]:
        """By the id of each function that can be a suspect, the blocks that it took before the run failed."""
        taken, functions = blocks_of(self.run), self.execution.functions
        own = {id: taken.get(id, 0) | 1 for id, function in functions.items() if not is_test_code(function.file)}
        own = {id: bits for id, bits in own.items() if not self._only_forwards(id)}
        for repeat in self.peers.repeats:  # what one of them lacks was warm-up, and did not make the result
            own = {id: bits & repeat.blocks[id] | 1 for id, bits in own.items() if id in repeat.blocks}
        return blocks_before(self.failure, self.execution, own)

    def _only_forwards(self, function: str) -> bool:
        """Whether it is one statement that hands on whatever it is given, as a decorator's wrapper does."""
        blocks, calls = self.execution.functions[function].blocks, self.execution.calls_of.get(function)
        if not calls or [len(block.lines) for block in blocks] != [1]:
            return False
        return calls[0] in self.execution.children and {"args", "kwargs"} <= calls[0].arguments.keys()

    @cached_property
    def appearances(self) -> list[Appearance]:
        return appearances_before(self.failure, self.execution)

    @cached_property
    def first_appearances(self) -> dict[str, Appearance]:
        """Each text and number in the run's calls with its first appearance, in their order."""
        found: dict[str, Appearance] = {}
        for appearance in self.appearances:
            for text in appearance.parts:
                found.setdefault(text, appearance)
        return found

    @cached_property
    def failure(self) -> Failure:
        return find_failure(self.run, self.execution)

    @cached_property
    def peers(self) -> Peers:
        return find_peers(self.case, self.run, self.execution)

    @cached_property
    def has_other_passing_run(self) -> bool:
        """Whether a passing peer is of the same operation."""
        return operation_key(self.run.operation) in (operation_key(peer.run.operation) for peer in self.peers.passing)

    @cached_property
    def passing_blocks(self) -> dict[str, list[int]]:
        """For each of the run's functions, the blocks that it took in each passing peer that ran it."""
        found: dict[str, list[int]] = {id: [] for id in self.blocks}
        for peer in self.peers.passing:
            for id in found.keys() & peer.blocks.keys():
                found[id].append(peer.blocks[id])
        return found

    @cached_property
    def passing_executions(self) -> list[Execution]:
        """Those of the most similar passing peers that kept a trace."""
        chosen: list[Run] = []
        room = _MAX_PEER_BYTES
        for peer in self.peers.passing:
            if size := _trace_bytes(peer.run):
                if len(chosen) == _MAX_PEER_TRACES or (chosen and size > room):
                    break
                chosen.append(peer.run)
                room -= size
        return [execution for execution in load_executions(self.case.source, chosen) if execution.calls]

    @property
    def certainty_of_values(self) -> float:
        """A value that the few traces lack may well be in the other passing runs."""
        return math.sqrt(len(self.passing_executions) / max(1, len(self.peers.passing)))


def _trace_bytes(run: Run) -> int:
    return sum(ref.size for operation in traced_operations(run) if (ref := attachment_ref(operation.record)))
