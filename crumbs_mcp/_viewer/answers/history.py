"""The lineage of an event and the state when it began, as `get_lineage` and `get_state_at` find them.

An export asks these for every event, so an event that the page already has as a row is given by its seq alone.
"""

from collections.abc import Collection
from dataclasses import dataclass

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.parts import Part, parts
from crumbs_mcp._render.steps import status_of
from crumbs_mcp._runs.conversation import is_prompt
from crumbs_mcp._source import Source
from crumbs_mcp._timeline.causes import CauseGraph, Node
from crumbs_mcp._timeline.knowledge import knowledge
from crumbs_mcp._timeline.moment import at_event
from crumbs_mcp._timeline.relatives import relatives_of
from crumbs_mcp._timeline.wording import problem_lines

_EVENTS_LISTED = 40


@dataclass
class EventWithoutRow:
    """An event of another bundle, or one as it stood before it ended."""

    bundle: str
    seq: int
    kind: str
    status: str | None
    text: list[Part]


@dataclass
class EventList:
    events: list[int | EventWithoutRow]
    omitted: int
    omitted_at: int
    """The index in `events` at which the omitted ones belong."""


@dataclass
class EventLineage:
    causes: EventList
    consequences: EventList
    nearby: EventList
    problems: list[list[Part]]


@dataclass
class EventState:
    model: str | None
    prompt_version: str | None
    tools: list[str]
    open: EventList
    context: EventList
    documents: EventList
    state: EventList
    decisions: EventList
    earlier: EventList


def lineage(source: Source, id: str, e: str) -> EventLineage:
    bundle = source.bundle(id)
    graph = CauseGraph(source, Node(bundle, bundle.by_id[event_argument(bundle, e, "e").id]))
    relatives = relatives_of(graph)
    return EventLineage(
        causes=_last(bundle, relatives.causes),
        consequences=_first(bundle, relatives.consequences),
        nearby=_last(bundle, relatives.nearby),
        problems=[parts(problem) for problem in problem_lines(graph)],
    )


def state(source: Source, id: str, e: str) -> EventState:
    bundle = source.bundle(id)
    anchor = bundle.by_id[event_argument(bundle, e, "e").id]
    past = Bundle(bundle.id, at_event(bundle, anchor))
    known = knowledge(past, past.by_id.get(anchor.id, anchor))

    def listed(events: list[Event]) -> EventList:
        return _last(bundle, [Node(bundle, event) for event in events])

    return EventState(
        model=known.model,
        prompt_version=known.prompt_version,
        tools=known.tools,
        open=listed(known.open),
        context=listed(known.context),
        documents=listed(known.documents),
        state=listed(known.state),
        decisions=listed(known.decisions),
        earlier=listed(known.earlier),
    )


def _first(bundle: Bundle, nodes: Collection[Node]) -> EventList:
    events = [_entry(bundle, node) for node in list(nodes)[:_EVENTS_LISTED]]
    return EventList(events, omitted=len(nodes) - len(events), omitted_at=len(events))


def _last(bundle: Bundle, nodes: Collection[Node]) -> EventList:
    """Of the earlier events, keep the first, which is the root or the instructions, and the last prompt."""
    earlier, last = list(nodes)[:-_EVENTS_LISTED], list(nodes)[-_EVENTS_LISTED:]
    prompts = [node for node in earlier[1:] if is_prompt(node.event)]
    kept = earlier[:1] + prompts[-1:]
    events = [_entry(bundle, node) for node in kept + last]
    return EventList(events, omitted=len(nodes) - len(events), omitted_at=len(kept))


def _entry(bundle: Bundle, node: Node) -> int | EventWithoutRow:
    event = node.event
    if event is bundle.by_id.get(event.id):
        return event.seq
    return EventWithoutRow(node.bundle.id, event.seq, event.kind, status_of(event), parts(describe(event)))
