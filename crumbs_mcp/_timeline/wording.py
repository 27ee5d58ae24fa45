"""The sentences for what a lineage could not follow."""

from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._timeline.causes import MAX_EVENTS, MAX_LINKING_BUNDLES, CauseGraph, Cycle, Limit, MissingCause, Node

_CYCLE_SHOWN = 5
_LIMITS = {
    Limit.INDEX: "Note: the index is being rebuilt, so consequences in other bundles may be missing.",
    Limit.BUNDLES: f"Note: consequences were followed into {MAX_LINKING_BUNDLES} bundles only.",
    Limit.EVENTS: f"Note: only the nearest {phrases.count(MAX_EVENTS, 'event')} were followed.",
}


def cite(graph: CauseGraph, node: Node) -> str:
    """Return `e7`, or `9c01d2aa:e7` for an event in another bundle than the graph's start."""
    if node.bundle is graph.start.bundle:
        return f"e{node.event.seq}"
    return f"{graph.source.short(node.bundle.id)}:e{node.event.seq}"


def problem_lines(graph: CauseGraph) -> list[str]:
    lines = []
    for problem in graph.problems:
        match problem:
            case MissingCause():
                lines.append(_missing(graph, problem))
            case Cycle():
                lines.append(_cycle(graph, problem))
            case Limit():
                lines.append(_LIMITS[problem])
    return list(dict.fromkeys(lines))


def _missing(graph: CauseGraph, missing: MissingCause) -> str:
    effect = cite(graph, missing.effect)
    if not missing.has_bundle:
        return f"Missing: a cause of {effect} is in bundle {quote(missing.cid, 40)}, which is not in the store."
    role = "the parent" if missing.id == missing.effect.event.parent else "a cause"
    return f"Missing: {role} of {effect}, {quote(missing.id, 40)}, was not recorded or has not arrived."


def _cycle(graph: CauseGraph, cycle: Cycle) -> str:
    listed = ", ".join(cite(graph, node) for node in cycle.nodes[:_CYCLE_SHOWN])
    if len(cycle.nodes) > _CYCLE_SHOWN:
        listed += " and more"
    what = "name one another as causes" if len(cycle.nodes) > 1 else "names itself as its cause"
    return f"Cycle: {listed} {what}, so the order is by time."
