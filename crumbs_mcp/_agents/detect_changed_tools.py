"""A tool whose definition, or the shape of whose reply, is not what it was in this agent's earlier runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.event import Event
from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_core.storage.interface import Filter
from crumbs_mcp._agents.run import AgentRun, agent_run
from crumbs_mcp._agents.tool_shapes import Part, ShapeChange, Shapes, ToolShape, find_change, shapes_in
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule

_MAX_RUNS = 60
_MAX_EVENTS = 5000
_MAX_SHAPES = 20
"""Of one tool's shapes in this run, so many are checked."""
_RUNS_THAT_SET_A_SHAPE = {"definition": 1, "reply": 5}


@dataclass(frozen=True)
class ChangedTool:
    tool: str
    part: Part
    change: ShapeChange
    times_seen: int
    """How often the old shape was seen."""
    last_seen: Event
    last_seen_in: str
    sampled_runs: int | None
    """How many earlier runs were read, if the agent has more."""


def detect(case: Case) -> Iterator[Finding]:
    run = case.derived(agent_run)
    used = {use.name for use in run.uses}
    current = {(tool, part): shapes for (tool, part), shapes in shapes_in(run).items() if tool in used}
    if not current:
        return
    earlier, sampled = _earlier_shapes(case)
    for (tool, part), shapes in current.items():
        history = earlier.get((tool, part), [])
        for shape in shapes[:_MAX_SHAPES]:
            if change := find_change(history, shape, _RUNS_THAT_SET_A_SHAPE[part]):
                seen = _with_old_shape(history, change)
                facts = ChangedTool(tool, part, change, len(seen), seen[-1].event, seen[-1].bundle, sampled)
                rule = Rule.TOOL_REPLY_CHANGED if part == "reply" else Rule.TOOL_DEFINITION_CHANGED
                yield Finding(rule, facts, [shape.event])
                break
            history = [*history, shape]


def _with_old_shape(history: list[ToolShape], change: ShapeChange) -> list[ToolShape]:
    old = [shape.fields for shape in change.before]
    return [shape for shape in history if shape.fields in old]


def _earlier_shapes(case: Case) -> tuple[Shapes, int | None]:
    """Return the shapes in this agent's last runs and, if it has more than were read, the number that were."""
    overview = case.bundle.overview
    if not overview.agent:
        return {}, None
    chosen = Filter(agent=overview.agent, environment=overview.environment or NO_ENVIRONMENT, until=overview.started)
    entries = case.source.entries(chosen, limit=_MAX_RUNS + 2, wait=False)
    entries = [entry for entry in entries if entry.id != case.bundle.id]
    wanted, room = [], _MAX_EVENTS
    for entry in entries[:_MAX_RUNS]:
        if entry.overview.events <= room:
            wanted.append(entry.id)
            room -= entry.overview.events
    bundles = case.source.others(wanted)
    found: Shapes = {}
    for bundle in reversed(bundles.values()):
        for key, shapes in shapes_in(AgentRun(bundle, bundle.events)).items():
            found.setdefault(key, []).extend(shapes)
    return found, len(bundles) if len(bundles) < len(entries) else None
