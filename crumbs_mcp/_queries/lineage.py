"""Why an event happened, and what followed from it."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Annotated

from crumbs_core.model.kinds import LlmCall
from crumbs_mcp._queries.arguments import BundleId, MaxTokens, event_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._queries.event_brief import MIN_TOKENS_PER_LINE, EventBrief, brief_fields
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.layout import LayoutLine, choose
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._runs.conversation import is_prompt
from crumbs_mcp._source import Source
from crumbs_mcp._timeline.causes import CauseGraph, Node
from crumbs_mcp._timeline.relatives import relatives_of
from crumbs_mcp._timeline.wording import cite, problem_lines

_CAUSE_PRIORITY, _NEARBY_PRIORITY, _CONSEQUENCE_PRIORITY = 100, 96, 94
"""A line's priority is that of its list, less its distance from the event."""
_FAILURE_DISTANCE = 4
"""A failure counts as no further away than this."""
_MODEL_CALL_PENALTY = 3
_PROBLEM_PRIORITIES = (200, 160, 120, 80, 40)
_NEAR = 3
"""Events up to this distance are quoted at more length."""
_TOKENS_FOR_FULL_HEADER = 400


@dataclass(frozen=True)
class Relative(EventBrief):
    """`distance` counts the links to the event in question; `causes` are its own, as bundle id and seq."""

    distance: int
    causes: list[tuple[str, int]]


@dataclass(frozen=True)
class Lineage:
    """`causes` run from the root to the event, and `consequences` on from it, also where `text` had no room.

    `nearby` lists what else the model had been given, or else the events just before. They are not recorded causes.
    `problems` name missing parents, cycles and limits.
    """

    text: str
    id: str
    event: Relative
    causes: list[Relative]
    consequences: list[Relative]
    nearby: list[Relative]
    problems: list[str]

    def __str__(self) -> str:
        return self.text


@question(
    """Print an event's causes and consequences, across bundles.

    EVENT is as replies cite it: e7, or 7.
    """
)
def get_lineage(
    source: Source, id: BundleId, event: Annotated[int | str, Argument()], *, max_tokens: MaxTokens = DEFAULT_TOKENS
) -> Lineage:
    """Why an event (such as e7) happened: its causes back to the root, and its consequences, across bundles.

    `event` may name its own bundle, as replies cite it: `9c01d2aa:e6`.
    """
    budget = Budget.of(max_tokens)
    other, _, event = str(event).strip("[] ").rpartition(":")
    bundle = source.bundle(other or id)
    graph = CauseGraph(source, Node(bundle, bundle.by_id[event_argument(bundle, event, "event").id]))
    found = relatives_of(graph)
    problems = [*problem_lines(graph), *damage_notices(bundle)]
    source.shorten({node.bundle.id for node in (graph.start, *found.causes, *found.consequences)})  # in one call
    has_cause = graph.start.event.parent or graph.start.event.links
    no_causes = "None of its causes can be found." if has_cause else "No cause is recorded: it is a root."
    if found.model_call:
        nearby = f"Also in the context of model call e{found.model_call.seq}:"
    else:
        nearby = "Just before it (by order, not a recorded cause):"
    no_consequences = "Nothing recorded followed from it."
    lists = [
        _EventList(graph, budget, "Causes, from the root:", no_causes, found.causes, _CAUSE_PRIORITY),
        _EventList(graph, budget, nearby, "", found.nearby, _NEARBY_PRIORITY, is_chain=False),
        _EventList(graph, budget, "Consequences:", no_consequences, found.consequences, _CONSEQUENCE_PRIORITY),
    ]

    def relatives(nodes: dict[Node, int]) -> list[Relative]:
        return [
            Relative(
                **brief_fields(node.bundle.id, node.event),
                distance=distance,
                causes=[(cause.bundle.id, cause.event.seq) for cause in graph.causes(node)],
            )
            for node, distance in nodes.items()
        ]

    text = _render(graph, budget, lists, problems)
    [asked] = relatives({graph.start: 0})
    return Lineage(
        text,
        bundle.id,
        asked,
        relatives(found.causes),
        relatives(found.consequences),
        relatives(found.nearby),
        problems,
    )


class _EventList:
    """Events under a heading. The nearest get room first, and so do the root, the prompt and failures.

    In a chain, an event names its causes unless it follows from the one before it.
    """

    def __init__(
        self,
        graph: CauseGraph,
        budget: Budget,
        heading: str,
        if_empty: str,
        nodes: dict[Node, int],
        priority: int,
        *,
        is_chain: bool = True,
    ) -> None:
        self.heading, self.if_empty, self.nodes = heading, if_empty, nodes
        distances = _weighted_distances(graph, nodes)
        worded = set(sorted(nodes, key=distances.__getitem__)[: budget.tokens // MIN_TOKENS_PER_LINE])
        self.lines: dict[Node, LayoutLine] = {}
        for before, node in pairwise([graph.start, *nodes]):
            if node in worded:
                text = f"[{cite(graph, node)}] {describe(node.event, 300 if nodes[node] <= _NEAR else 120)}"
                causes = graph.causes(node)
                if is_chain and causes not in ([], [before]):
                    text += f" (from {', '.join(cite(graph, cause) for cause in causes[:3])})"
                penalty = _MODEL_CALL_PENALTY if isinstance(node.event, LlmCall) else 0
                self.lines[node] = LayoutLine(
                    f"  {budget.share(0.25).clip(text)}", priority - distances[node] - penalty
                )

    def render(self, shown: set[LayoutLine]) -> list[str]:
        if not self.nodes:
            return [self.if_empty] if self.if_empty else []
        lines = [self.heading]
        for visible, group in groupby(self.nodes, lambda node: self.lines.get(node) in shown):
            nodes = list(group)
            lines += [self.lines[node].text for node in nodes] if visible else [f"  … {len(nodes)} more"]
        return lines

    def left_out(self, shown: set[LayoutLine]) -> list[Node]:
        return [node for node in self.nodes if self.lines.get(node) not in shown]


def _weighted_distances(graph: CauseGraph, nodes: dict[Node, int]) -> dict[Node, int]:
    prompt = min((node for node in nodes if is_prompt(node.event)), key=nodes.__getitem__, default=None)
    weighted = dict(nodes)
    for node, distance in nodes.items():
        if node is prompt or not graph.causes(node):
            weighted[node] = 0
        elif node.event.failed:
            weighted[node] = min(distance, _FAILURE_DISTANCE)
    return weighted


def _render(graph: CauseGraph, budget: Budget, lists: list[_EventList], problems: list[str]) -> str:
    event, short = graph.start.event, graph.source.short(graph.start.bundle.id)
    header = budget.share(0.25).clip(f"Why [e{event.seq}] {describe(event, 400)}")
    if budget.tokens >= _TOKENS_FOR_FULL_HEADER:
        when = f" | {phrases.moment(event.ts)}" if event.timed else ""
        header += f"{when} | bundle {short}"
    notes = [
        LayoutLine(budget.share(0.25).clip(problem), priority)
        for problem, priority in zip(problems, _PROBLEM_PRIORITIES, strict=False)
    ]

    def render(chosen: list[LayoutLine]) -> str:
        shown = set(chosen)
        footer = f"Next: {phrases.call('get_state_at', id=short, at=f'e{event.seq}')}"
        if left_out := next(filter(None, (one.left_out(shown) for one in lists)), None):
            bundle, nearest = left_out[0] if left_out[-1] in lists[-1].nodes else left_out[-1]
            footer = f"More: {phrases.call('get_lineage', id=graph.source.short(bundle.id), event=f'e{nearest.seq}')}"
        body = [line for one in lists for line in one.render(shown)]
        return "\n".join([header, *body, *(note.text for note in notes if note in shown), footer])

    return choose([*notes, *(line for one in lists for line in one.lines.values())], budget, render)
