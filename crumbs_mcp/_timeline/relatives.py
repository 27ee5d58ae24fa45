"""The events that a lineage lists."""

from dataclasses import dataclass

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import HttpServer, LlmCall, Process, Span, Test, ToolCall
from crumbs_mcp._runs.conversation import context_of
from crumbs_mcp._timeline.causes import CauseGraph, Node

_NEIGHBOURS = 4


@dataclass(frozen=True)
class Relatives:
    """Each event is given with its distance from the one in question."""

    causes: dict[Node, int]
    consequences: dict[Node, int]
    nearby: dict[Node, int]
    """What else `model_call` was given or, if there is no such call, the events just before."""
    model_call: LlmCall | None


def relatives_of(graph: CauseGraph) -> Relatives:
    causes = graph.back()
    consequences = {node: distance for node, distance in graph.forward().items() if node not in causes}
    call, events = _nearby(graph.start)
    nodes = [Node(graph.start.bundle, event) for event in events]
    nodes = [node for node in nodes if node not in causes and node != graph.start]
    return Relatives(causes, consequences, {node: len(nodes) - place for place, node in enumerate(nodes)}, call)


def _nearby(start: Node) -> tuple[LlmCall | None, list[Event]]:
    bundle, event = start
    ancestors = bundle.ancestors(event)
    call = next((other for other in (event, *ancestors) if isinstance(other, LlmCall)), None)
    if call and (context := context_of(bundle, call)):
        given = [bundle.by_id[item] for item in context if item in bundle.by_id]
        return call, [other for other in given if not isinstance(other, ToolCall)]
    if ancestors and isinstance(ancestors[0], Span | HttpServer | Process | Test):
        siblings = bundle.children(ancestors[0])
        return None, siblings[: siblings.index(event)][-_NEIGHBOURS:]
    return None, []
