"""The plans that an agent states in its messages or keeps in a to-do list."""

import re
from typing import NamedTuple

from crumbs_core.model.event import Event, mapping_of, mappings_of, text_of
from crumbs_mcp._agents.contents import message_text
from crumbs_mcp._agents.run import AgentRun

_INTRODUCTION = re.compile(
    r"(?:\bplan\b|\bI will|\bI['’]ll)[^\n]{0,80}?[:.]\**\s+(?=(?:step )?\**1[.):])"
    r"|\b(?:my|the|our) plan(?: to [^\n]{0,60})?:\**\s+(?=[-*] )",
    re.IGNORECASE,
)
_STEP = re.compile(r"(?:^[-*]|(?<!\S)(?:step )?\d{1,2}[.):])\s", re.IGNORECASE | re.MULTILINE)


class AgentPlan(NamedTuple):
    """`states` has the state of each step of a to-do list, and is empty for a plan in a message."""

    event: Event
    steps: list[str]
    states: list[str]


def plans(run: AgentRun) -> list[AgentPlan]:
    """Return the lists that are introduced as what an agent will do, and the to-do lists given to tools, in order."""
    found = [*map(_stated, run.agent_messages), *(_todo_list(use.call, use.arguments) for use in run.uses)]
    return sorted((plan for plan in found if len(plan.steps) > 1 or plan.states), key=lambda p: run.position[p.event])


def _stated(message: Event) -> AgentPlan:
    text = message_text(message)[:20_000]
    start = _INTRODUCTION.search(text)
    steps = _STEP.split(text[start.end() :])[1:] if start else []
    return AgentPlan(message, [step.strip().partition("\n")[0].strip("*: ") for step in steps], [])


def _todo_list(call: Event, arguments: object) -> AgentPlan:
    items = [
        (step, text_of(item.get("status")))
        for key, entries in mapping_of(arguments).items()
        if key in ("todos", "plan", "steps", "tasks")
        for item in mappings_of(entries)
        if (step := next((text_of(item[k]) for k in ("content", "step", "title", "task") if k in item), ""))
    ]
    return AgentPlan(call, [step for step, _ in items], [state for _, state in items])
