"""Answers for two runs side by side."""

from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.keys import operation_key
from crumbs_mcp._queries.compare import compare_bundles
from crumbs_mcp._render.budget import MIN_TOKENS
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.steps import status_of
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.across import card

_OFFERED = 30


def others(source: Source, id: str) -> list[dict[str, Any]]:
    """The newest other runs of the same operation."""
    bundle = source.bundle(id)
    references = source.references(operation_key(bundle.head), limit=_OFFERED) if bundle.head else []
    overviews = source.reader.overviews([found.bundle for found in references if found.bundle != bundle.id])
    return [card(other, overview) for other, overview in overviews.items()]


def compare(source: Source, id: str, other: str | None = None) -> dict[str, Any]:
    result = compare_bundles(source, id, other, max_tokens=MIN_TOKENS)
    mine, theirs = source.bundle(result.id), source.bundle(result.other)
    return {
        "runs": [card(bundle.id, bundle.overview) for bundle in (mine, theirs)],
        "parting": result.steps.index(result.parting) if result.parting else None,
        "steps": [
            {"sides": [_side(mine, step.seq), _side(theirs, step.other_seq)], "differences": step.differences}
            for step in result.steps
        ],
    }


def _side(bundle: Bundle, seq: int | None) -> dict[str, Any] | None:
    if seq is None:
        return None
    event = bundle.by_seq[seq]
    text = describe(event, 100)
    return {"seq": seq, "kind": event.kind, "status": status_of(event), "took": event.duration_ms, "text": text}
