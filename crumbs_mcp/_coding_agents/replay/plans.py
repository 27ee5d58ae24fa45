"""Matches the steps of an agent's plan with the actions that it took for them."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest
from posixpath import basename

from crumbs_core.model.event import text_of
from crumbs_core.model.kinds import State
from crumbs_mcp._coding_agents.trail.actions import Action
from crumbs_mcp._coding_agents.trail.commands import Purpose
from crumbs_mcp._coding_agents.trail.trail import Trail

_CLOSED = ("completed", "cancelled")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-]{1,80}(?:\.[\w-]{1,20}){1,3}")


@dataclass
class StepProgress:
    """One step of a plan that is a list."""

    status: str
    actions: list[Action] = field(default_factory=list)


@dataclass(frozen=True)
class ProsePlan:
    """A plan that is free text, which can be compared with the work only by the files that it names."""

    text: str
    actions: list[Action]
    planned_files: list[str]
    unplanned_files: list[str]


def plan_versions(trail: Trail) -> list[State]:
    return [state for state in trail.bundle.of(State) if state.name == "plan"]


def new_steps(previous: State | None, plan: State) -> list[str]:
    known = _statuses(previous)
    return [step for step in _statuses(plan) if step not in known]


def dropped_steps(previous: State | None, plan: State) -> list[str]:
    """Return the unfinished steps that a new version of the plan leaves out."""
    kept = _statuses(plan)
    return [step for step, status in _statuses(previous).items() if status not in _CLOSED and step not in kept]


def step_progress(trail: Trail) -> dict[str, StepProgress]:
    """The actions between two versions of a list belong to the steps that were in progress, or were ticked off then."""
    progress: dict[str, StepProgress] = {}
    plans = plan_versions(trail)
    for plan, following in zip_longest(plans, plans[1:]):
        if plan.text:
            continue
        actions = [action for action in trail.between(plan, following) if action.purpose != Purpose.PLAN]
        statuses, next_statuses = _statuses(plan), _statuses(following)
        for text, step in progress.items():
            if text not in statuses and step.status not in _CLOSED:
                step.status = "dropped"
        for text, status in statuses.items():
            step = progress.setdefault(text, StepProgress(status))
            step.status = status
            if status == "in_progress" or (status not in _CLOSED and next_statuses.get(text) == "completed"):
                step.actions += actions
    return progress


def prose_plans(trail: Trail) -> list[ProsePlan]:
    plans = plan_versions(trail)
    return [_prose_plan(trail, plan, following) for plan, following in zip_longest(plans, plans[1:]) if plan.text]


def _prose_plan(trail: Trail, plan: State, following: State | None) -> ProsePlan:
    named = set(_FILE_NAME.findall(plan.text))
    actions = [action for action in trail.between(plan, following) if action.edits]
    paths = trail.paths_edited(actions)
    planned = [path for path in paths if basename(path) in named]
    return ProsePlan(plan.text, actions, planned, [path for path in paths if basename(path) not in named])


def _statuses(plan: State | None) -> dict[str, str]:
    """Return each step's status, by its text."""
    steps = plan.steps if plan else []
    return {text_of(step.get("text")): text_of(step.get("status")) or "pending" for step in steps}
