"""Folds a trace's calls into a tree, and ranks its nodes by how much they tell."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain, islice

from crumbs_core.model.calls import TracedException, TracedFunction
from crumbs_mcp._debugging.calls.names import FunctionName
from crumbs_mcp._debugging.calls.traced_run import Catch, TracedRun

_WEIGHT_KEPT_PER_LEVEL = 0.8
_MAX_CYCLE_LENGTH = 50
_CAUGHT_KEPT_OPEN = 8
"""Libraries catch many exceptions as a matter of course, so the way is kept open to only the last few."""


@dataclass(eq=False)
class CallNode:
    """The calls of one function that had the same caller in the tree, and that all returned or all raised alike.

    A node without calls stands for calls that were only counted.
    """

    run: TracedRun
    function_number: int
    parent: "CallNode | None" = None
    raised: str | None = None
    calls: list[int] = field(default_factory=list)
    children: dict[tuple[int, str | None], "CallNode"] = field(default_factory=dict)
    is_recursive: bool = False
    """Further rounds of a cycle were folded into it."""
    origin_of: TracedException | None = None
    catches: list[Catch] = field(default_factory=list)
    depth: int = 0
    calls_below: int = 0

    @property
    def function(self) -> TracedFunction:
        return self.run.trace.functions[self.function_number]

    @property
    def began_failure(self) -> bool:
        """Whether an exception began here that left the application's code."""
        if self.origin_of is None or self.origin_of.type in self.run.routine_exceptions:
            return False
        return not self.origin_of.handlers or all(above.raised for above in self.ancestors())

    def ancestors(self) -> Iterator["CallNode"]:
        node = self.parent
        while node:
            yield node
            node = node.parent


class _Tier(IntEnum):
    FAILURE = 0
    SUSPECT = 1
    WAY_TO_THEM = 2
    CAUGHT = 3
    WAY_TO_CAUGHT = 4
    OTHER = 5


def fold(run: TracedRun) -> list[CallNode]:
    """Return the nodes of a run's tree, each before its children, and siblings in the order of their first calls."""
    roots: dict[tuple[int, str | None], CallNode] = {}
    node_of: list[CallNode] = []
    for number, call in enumerate(run.trace.calls):
        parent = None if call.parent is None else node_of[call.parent]
        siblings = parent.children if parent else roots
        key = call.function, call.raised.type if call.raised else None
        if node := parent and _earlier_round(parent, *key):
            node.is_recursive = True
        elif not (node := siblings.get(key)):
            node = siblings[key] = CallNode(run, call.function, parent, key[1], depth=parent.depth + 1 if parent else 0)
        node.calls.append(number)
        node.origin_of = node.origin_of or run.first_raised_in(number)
        node.catches += run.catches[number]
        node_of.append(node)
    nodes = [*_in_order(list(roots.values())), *_only_counted(run)]
    for node in reversed(nodes):
        if node.parent:
            node.parent.calls_below += node.calls_below + len(node.calls)
    return nodes


def _earlier_round(parent: CallNode, function: int, raised: str | None) -> CallNode | None:
    """Return the node above at which the parent's function has already called this one."""
    for node in islice(chain([parent], parent.ancestors()), _MAX_CYCLE_LENGTH):
        has_same_caller = node.parent and node.parent.function_number == parent.function_number
        if has_same_caller and (node.function_number, node.raised) == (function, raised):
            return node
    return None


def _in_order(roots: list[CallNode]) -> Iterator[CallNode]:
    waiting = roots[::-1]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children.values())


def _only_counted(run: TracedRun) -> list[CallNode]:
    """Return a node for each function that has no recorded call, or that met an exception in an unrecorded one."""
    nodes = {number: CallNode(run, number) for number in range(len(run.trace.functions))}
    for catch in run.catches[None]:
        nodes[catch.handler.function].catches.append(catch)
    for exception in run.trace.exceptions:
        if exception.call is None and all(handler.function != exception.function for handler in exception.handlers):
            nodes[exception.function].raised, nodes[exception.function].origin_of = exception.type, exception
    return [node for number, node in nodes.items() if node.catches or node.raised or not run.calls_of[number]]


def ranked(nodes: Sequence[CallNode], suspects: Collection[FunctionName]) -> list[CallNode]:
    """Return the nodes in the order in which they get room: exceptions and suspects, the ways to them, the rest."""
    tiers = dict.fromkeys(nodes, _Tier.OTHER)
    weights = _weights(nodes)
    ranks = {node: rank for rank, node in enumerate(_of_suspects(nodes, suspects))}

    def keep_open(ends: list[CallNode], tier: _Tier, tier_of_way: _Tier) -> None:
        for end in ends:
            tiers[end] = min(tiers[end], tier)
            for node in end.ancestors():
                tiers[node] = min(tiers[node], tier_of_way)

    keep_open([node for node in nodes if node.began_failure], _Tier.FAILURE, _Tier.WAY_TO_THEM)
    keep_open(list(ranks), _Tier.SUSPECT, _Tier.WAY_TO_THEM)
    with_exceptions = [node for node in nodes if node.catches or node.origin_of]
    keep_open(with_exceptions[-_CAUGHT_KEPT_OPEN:], _Tier.CAUGHT, _Tier.WAY_TO_CAUGHT)
    return sorted(
        nodes, key=lambda node: (tiers[node], ranks.get(node, 0), not node.run.operation.failed, -weights[node])
    )


def _of_suspects(nodes: Sequence[CallNode], suspects: Collection[FunctionName]) -> list[CallNode]:
    """Return one node of each suspect: the last, which is the nearest to the run's outcome."""
    named = {FunctionName.of(node.function): node for node in nodes}
    return [named[suspect] for suspect in suspects if suspect in named]


def _weights(nodes: Sequence[CallNode]) -> dict[CallNode, float]:
    """Weigh each subtree by the code that runs in it for the first time, so that repeated and deep ones are light."""
    seen: set[tuple[str, int]] = set()
    new_blocks: dict[CallNode, int] = {}
    for node in nodes:
        taken = {block for call in node.calls for block in (0, *node.run.trace.calls[call].blocks)}
        blocks = {(node.function.id, block) for block in taken}
        new_blocks[node] = len(blocks - seen)
        seen |= blocks
    for node in reversed(nodes):
        if node.parent:
            new_blocks[node.parent] += new_blocks[node]
    return {node: (count + 1) * _WEIGHT_KEPT_PER_LEVEL**node.depth for node, count in new_blocks.items()}
