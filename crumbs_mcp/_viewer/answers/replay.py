"""A bundle as steps, as `get_replay` finds them."""

from dataclasses import dataclass

from crumbs_mcp._queries.replay import get_replay
from crumbs_mcp._render.parts import Part, parts
from crumbs_mcp._source import Source


@dataclass
class ReplayStep:
    number: int
    seqs: list[int]
    kind: str
    act: str | None
    status: str | None
    text: list[Part]
    details: list[list[Part]]
    depth: int
    offset_ms: float | None
    duration_ms: float | None
    gap_ms: float
    repeats: int


@dataclass
class PlanEntry:
    text: list[Part]
    status: str
    done: list[Part]


@dataclass
class ReplayAnswer:
    steps: list[ReplayStep]
    plan: list[PlanEntry]


def replay(source: Source, id: str) -> ReplayAnswer:
    found = get_replay(source, id, everything=True)
    steps = [
        ReplayStep(
            number=step.number,
            seqs=step.seqs,
            kind=step.kind,
            act=step.act,
            status=step.status,
            text=parts(step.text),
            details=[parts(detail) for detail in step.details],
            depth=step.depth,
            offset_ms=step.offset_ms,
            duration_ms=step.duration_ms,
            gap_ms=step.gap_ms,
            repeats=step.repeats,
        )
        for step in found.steps
    ]
    return ReplayAnswer(steps, [PlanEntry(parts(item.text), item.status, parts(item.done)) for item in found.plan])
