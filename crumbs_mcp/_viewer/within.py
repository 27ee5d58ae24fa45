"""Answers about one bundle."""

from collections.abc import Sequence
from typing import Any

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.coding.trail import is_coding_run
from crumbs_mcp._analysis.history.steps import status_of
from crumbs_mcp._analysis.history.wording import describe
from crumbs_mcp._analysis.notices import notices
from crumbs_mcp._bundles.bundle import Bundle
from crumbs_mcp._index.source import Source
from crumbs_mcp._questions.facts import Fact
from crumbs_mcp._questions.lineage import get_lineage
from crumbs_mcp._questions.replay import get_replay
from crumbs_mcp._questions.state import get_state_at
from crumbs_mcp._questions.summary import get_summary
from crumbs_mcp._text.budget import DEFAULT_TOKENS, MIN_TOKENS, Budget
from crumbs_mcp._viewer.across import card

_NEAREST = 40


def bundle(source: Source, id: str) -> dict[str, Any]:
    """The summary, and a row for each event."""
    found = source.bundle(id)
    return card(found.id, found.overview) | {
        "summary": get_summary(source, found.id),
        "notices": notices(Case(source, found, Budget.of(DEFAULT_TOKENS))),
        "coding": is_coding_run(found),
        "notes": [(note.seq, note.text("text")) for note in found.of_kind("note") if note.text("text")],
        "rows": _rows(found),
        "finished_as": [(e.seq, last.seq) for e in found.stored if e.open and (last := found.by_id[e.id]) is not e],
    }


def _rows(found: Bundle) -> list[tuple[Any, ...]]:
    """Arrays are half the size of objects. `model.js` names the columns."""
    return [
        (
            event.seq,
            parent.seq if (parent := found.by_id.get(event.parent or "")) else None,
            round((event.ts - found.overview.started) * 1000, 3) if event.timed else None,
            event.duration_ms,
            event.kind,
            status_of(event),
            event.service,
            describe(event, 100),
        )
        for event in found.events
    ]


def replay(source: Source, id: str) -> dict[str, Any]:
    result = get_replay(source, id, everything=True)
    return {"steps": result.steps, "plan": result.plan}


def lineage(source: Source, id: str, e: str) -> dict[str, Any]:
    result = get_lineage(source, id, e, max_tokens=MIN_TOKENS)
    lists = {"causes": _latest(result.causes), "nearby": _latest(result.nearby)}
    lists["consequences"] = _listed(result.consequences[:_NEAREST], len(result.consequences))
    return {"lists": lists, "problems": result.problems}


def state(source: Source, id: str, e: str) -> dict[str, Any]:
    result = get_state_at(source, id, e, max_tokens=MIN_TOKENS)
    parts = ("open", "context", "documents", "state", "decisions", "earlier")
    return {
        "lists": {part: _latest(getattr(result, part)) for part in parts},
        "problems": result.problems,
        "model": result.model,
        "prompt_version": result.prompt_version,
        "tools": result.tools,
    }


def _latest(facts: Sequence[Fact]) -> dict[str, Any]:
    """The first is kept too: it is the root, or the instructions."""
    return _listed([*facts[:1], *facts[1:][1 - _NEAREST :]], len(facts))


def _listed(facts: Sequence[Fact], total: int) -> dict[str, Any]:
    return {"facts": [(f.id, f.seq, f.kind, f.status, f.text) for f in facts], "more": total - len(facts)}
