"""The lineage of an event and the state when it began, as `get_lineage` and `get_state_at` find them.

An export asks these for every event, so nothing is put into words that the page has among its rows already.
"""

from collections.abc import Collection
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.steps import status_of
from crumbs_mcp._runs.conversation import is_prompt
from crumbs_mcp._source import Source
from crumbs_mcp._timeline.causes import CauseGraph, Node
from crumbs_mcp._timeline.knowledge import knowledge
from crumbs_mcp._timeline.moment import at_event
from crumbs_mcp._timeline.relatives import relatives_of
from crumbs_mcp._timeline.wording import problem_lines

_NEAREST = 40
_STATE_PARTS = ("open", "context", "documents", "state", "decisions", "earlier")


def lineage(source: Source, id: str, e: str) -> dict[str, Any]:
    bundle = source.bundle(id)
    graph = CauseGraph(source, Node(bundle, bundle.by_id[event_argument(bundle, e, "e").id]))
    found = relatives_of(graph)
    lists = {"causes": _latest(bundle, found.causes), "nearby": _latest(bundle, found.nearby)}
    lists["consequences"] = _listed(bundle, list(found.consequences)[:_NEAREST], len(found.consequences))
    return {"lists": lists, "problems": problem_lines(graph)}


def state(source: Source, id: str, e: str) -> dict[str, Any]:
    bundle = source.bundle(id)
    anchor = bundle.by_id[event_argument(bundle, e, "e").id]
    past = Bundle(bundle.id, at_event(bundle, anchor))
    known = knowledge(past, past.by_id.get(anchor.id, anchor))
    return {
        "lists": {part: _latest(bundle, [Node(bundle, e) for e in getattr(known, part)]) for part in _STATE_PARTS},
        "model": known.model,
        "prompt_version": known.prompt_version,
        "tools": known.tools,
    }


def _latest(bundle: Bundle, nodes: Collection[Node]) -> dict[str, Any]:
    """Of those before, the first is kept, which is the root or the instructions, and so is the last prompt."""
    before, latest = list(nodes)[:-_NEAREST], list(nodes)[-_NEAREST:]
    kept = before[:1] + [node for node in before[1:] if is_prompt(node.event)][-1:]
    return _listed(bundle, kept + latest, len(nodes)) | {"cut_at": len(kept)}


def _listed(bundle: Bundle, nodes: list[Node], total: int) -> dict[str, Any]:
    """A seq stands for a row. An event of another bundle, or one as it stood before it ended, is spelled out."""
    facts = [
        event.seq
        if event is bundle.by_id.get(event.id)
        else (other.id, event.seq, event.kind, status_of(event), describe(event))
        for other, event in nodes
    ]
    return {"facts": facts, "more": total - len(nodes)}
