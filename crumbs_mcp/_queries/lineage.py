"""Why an event happened, and what followed from it."""

from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

from crumbs_mcp._queries.arguments import BundleId, MaxTokens, event_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._queries.facts import Fact, fact_fields
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.layout import Line, choose
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._runs.conversation import context_of, is_prompt
from crumbs_mcp._source import Source
from crumbs_mcp._timeline.causes import Graph, Node

_NEIGHBOURS = 4
_ENCLOSING = ("span", "http.server", "process", "test")
_TOKENS_PER_LINE = 10  # no line is shorter, so more lines than this allows need not be worded


@dataclass(frozen=True)
class Relative(Fact):
    """`distance` counts the links to the event in question; `causes` are its own, as bundle id and seq."""

    distance: int
    causes: list[tuple[str, int]]


@dataclass(frozen=True)
class Lineage:
    """`causes` run from the root to the event, and `consequences` on from it, also where `text` had no room.

    `nearby` are no recorded causes: what else the model had been given, or else the steps just before the event.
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
    graph = Graph(source, Node(bundle, bundle.by_id[event_argument(bundle, event, "event").id]))
    causes, consequences, heading, nearby = relatives_of(graph)
    problems = [*graph.problems, *damage_notices(bundle)]
    parts = [
        _Part(graph, budget, "Causes, from the root:", "No cause is recorded: it is a root.", causes, 100),
        _Part(graph, budget, heading, "", nearby, 96),
        _Part(graph, budget, "Consequences:", "Nothing recorded followed from it.", consequences, 94),
    ]
    if graph.start.event.parent or graph.start.event.links:
        parts[0].empty = "None of its causes can be found."

    def relatives(nodes: dict[Node, int]) -> list[Relative]:
        return [
            Relative(
                **fact_fields(node.bundle.id, node.event),
                distance=distance,
                causes=[(cause.bundle.id, cause.event.seq) for cause in graph.causes(node)],
            )
            for node, distance in nodes.items()
        ]

    text = _render(graph, budget, parts, problems)
    [asked] = relatives({graph.start: 0})
    return Lineage(text, bundle.id, asked, relatives(causes), relatives(consequences), relatives(nearby), problems)


def relatives_of(graph: Graph) -> tuple[dict[Node, int], dict[Node, int], str, dict[Node, int]]:
    """The causes, the consequences, and what is nearby with its heading."""
    causes, consequences = graph.back(), graph.forward()
    consequences = {node: distance for node, distance in consequences.items() if node not in causes}
    return causes, consequences, *_nearby(graph.start, causes)


def _nearby(start: Node, causes: dict[Node, int]) -> tuple[str, dict[Node, int]]:
    bundle, event = start
    above = [event, *bundle.ancestors(event)]
    call = next((other for other in above if other.kind == "llm.call"), None)
    if call and (context := context_of(bundle, call)):
        heading = f"Also in the context of model call e{call.seq}:"
        given = [bundle.by_id[item] for item in context if item in bundle.by_id]
        events = [other for other in given if other.kind != "tool.call"]
    elif above[1:] and above[1].kind in _ENCLOSING:
        heading = "Just before it (by order, not a recorded cause):"
        siblings = bundle.children(above[1])
        events = siblings[: siblings.index(event)][-_NEIGHBOURS:]
    else:
        return "", {}
    nodes = [node for other in events if (node := Node(bundle, other)) not in causes and other is not event]
    return heading, {node: len(nodes) - place for place, node in enumerate(nodes)}


class _Part:
    """A list of events under a heading. The nearest get room first, and so do the root, prompts and failures."""

    def __init__(
        self, graph: Graph, budget: Budget, heading: str, empty: str, nodes: dict[Node, int], priority: int
    ) -> None:
        self.heading, self.empty, self.nodes = heading, empty, nodes
        prompt = min((node for node in nodes if is_prompt(node.event)), key=nodes.__getitem__, default=None)
        ranks = {
            node: priority
            - (0 if node is prompt or not graph.causes(node) else min(far, 4) if node.event.failed else far)
            for node, far in nodes.items()
        }
        worded = set(sorted(nodes, key=lambda node: -ranks[node])[: budget.tokens // _TOKENS_PER_LINE])
        self.lines: dict[Node, Line] = {}
        for before, node in zip([graph.start, *nodes], nodes, strict=False):
            if node in worded:
                own = [graph.cite(cause) for cause in graph.causes(node)]
                source = f" (from {', '.join(own[:3])})" if empty and own not in ([], [graph.cite(before)]) else ""
                said = describe(node.event, 300 if nodes[node] <= 3 else 120)
                text = budget.share(0.25).clip(f"[{graph.cite(node)}] {said}{source}")
                self.lines[node] = Line(f"  {text}", ranks[node] - 3 * (node.event.kind == "llm.call"))

    def render(self, shown: set[Line]) -> list[str]:
        if not self.nodes:
            return [self.empty] if self.empty else []
        lines = [self.heading]
        for visible, group in groupby(self.nodes, lambda node: self.lines.get(node) in shown):
            run = list(group)
            lines += [self.lines[node].text for node in run] if visible else [f"  … {len(run)} more"]
        return lines

    def cut(self, shown: set[Line]) -> list[Node]:
        return [node for node in self.nodes if self.lines.get(node) not in shown]


def _render(graph: Graph, budget: Budget, parts: list[_Part], problems: list[str]) -> str:
    event, short = graph.start.event, graph.short(graph.start)
    when = f" | {phrases.moment(event.ts)}" if event.timed else ""
    header = budget.share(0.25).clip(f"Why [e{event.seq}] {describe(event, 400)}")
    header += f"{when} | bundle {short}" if budget.tokens >= 400 else ""
    notes = [Line(budget.share(0.25).clip(problem), 200 - 40 * place) for place, problem in enumerate(problems[:5])]

    def render(chosen: list[Line]) -> str:
        shown = set(chosen)
        step = f"Next: {phrases.call('get_state_at', id=short, at=f'e{event.seq}')}"
        if cut := next(filter(None, (part.cut(shown) for part in parts)), None):
            nearest = cut[-1] if cut[-1] not in parts[-1].nodes else cut[0]
            step = f"More: {phrases.call('get_lineage', id=graph.short(nearest), event=f'e{nearest.event.seq}')}"
        body = [line for part in parts for line in part.render(shown)]
        return "\n".join([header, *body, *(note.text for note in notes if note in shown), step])

    return choose([*notes, *(line for part in parts for line in part.lines.values())], budget, render)
