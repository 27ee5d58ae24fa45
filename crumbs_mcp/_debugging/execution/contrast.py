"""What each kind of evidence is given: a run's execution beside those of its peers."""

from dataclasses import dataclass
from functools import cached_property

from crumbs_mcp._debugging.execution.execution import Execution, blocks_of, load_executions
from crumbs_mcp._debugging.execution.failure import Failure, find_failure
from crumbs_mcp._debugging.execution.peers import Peers, find_peers
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.traces import traced_runs

_MAX_PEER_TRACES = 5


@dataclass(frozen=True)
class Contrast:
    case: Case
    run: Run
    execution: Execution

    @cached_property
    def blocks(self) -> dict[str, int]:
        """By the id of each function that the run's traces describe, the blocks that it took."""
        return {id: bits for id, bits in blocks_of(self.run).items() if id in self.execution.functions}

    @cached_property
    def failure(self) -> Failure:
        return find_failure(self.run, self.execution)

    @cached_property
    def peers(self) -> Peers:
        return find_peers(self.case, self.run, self.execution)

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
        traced = [peer.run for peer in self.peers.passing if traced_runs(peer.run.bundle)][:_MAX_PEER_TRACES]
        return [execution for execution in load_executions(self.case.source, traced) if execution.calls]
