"""Answers about one bundle."""

from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_mcp._findings.case import Case
from crumbs_mcp._queries.replay import get_replay
from crumbs_mcp._queries.summary import get_summary
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.notices import notices
from crumbs_mcp._render.steps import status_of
from crumbs_mcp._runs.conversation import is_coding_run
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.across import card


def bundle(source: Source, id: str) -> dict[str, Any]:
    """The summary, and a row for each event."""
    found = source.bundle(id)
    return card(found.id, found.overview) | {
        "summary": get_summary(source, found.id),
        "notices": notices(Case(source, found)),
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
            round((event.ts - found.overview.started) * 1000, 3) if event.timed and event.kind != "note" else None,
            event.duration_ms,
            event.kind,
            status_of(event),
            event.service,
            describe(event),
        )
        for event in found.events
    ]


def replay(source: Source, id: str) -> dict[str, Any]:
    result = get_replay(source, id, everything=True)
    return {"steps": result.steps, "plan": result.plan}
