"""A plan that the agent stated and did not carry out, and a run that its framework stopped."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.event import Event
from crumbs_mcp._agents.contents import keywords, message_text
from crumbs_mcp._agents.plans import AgentPlan, plans
from crumbs_mcp._agents.run import AgentRun, agent_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule

# What LangChain's AgentExecutor and LangGraph's prebuilt agent give as the answer when they run out of steps.
_STOPPED = re.compile(r"Agent stopped due to (?:iteration limit|max iterations)|Sorry, need more steps to process")
_NOT_BEGUN = ("pending", "todo", "not_started")


@dataclass(frozen=True)
class StepLimitReached:
    answer: Event


@dataclass(frozen=True)
class AbandonedPlan:
    steps: int
    steps_left: list[str]
    is_todo_list: bool
    """A to-do list states what is left. For a plan in a message, that is inferred."""


def detect(case: Case) -> Iterator[Finding]:
    run = case.derived(agent_run)
    answer = run.answer
    if not answer:
        return
    if _STOPPED.match(message_text(answer)):
        yield Finding(Rule.STEP_LIMIT_REACHED, StepLimitReached(answer), [answer])
    if case.bundle.overview.unfinished or message_text(answer).rstrip().endswith("?"):
        return
    stated = plans(run)
    if todo_lists := [plan for plan in stated if plan.states]:
        plan, left = todo_lists[-1], _open_steps(todo_lists[-1])
    elif stated and len(run.agents) == 1:
        plan, left = stated[-1], _untouched_steps(run, stated[-1], answer)
    else:
        return
    if left:
        yield Finding(Rule.ABANDONED_PLAN, AbandonedPlan(len(plan.steps), left, bool(todo_lists)), [answer, plan.event])


def _open_steps(plan: AgentPlan) -> list[str]:
    """A last step that is in progress may be the answer itself."""
    return [
        step
        for number, (step, state) in enumerate(zip(plan.steps, plan.states, strict=True), 1)
        if state in _NOT_BEGUN or (state == "in_progress" and number < len(plan.steps))
    ]


def _untouched_steps(run: AgentRun, plan: AgentPlan, answer: Event) -> list[str]:
    """Return the steps that name an unused tool or the request, and of which nothing later in the run has a word.

    That counts only for a plan that the agent began with a tool, and not for a last step, which may be the answer.
    """
    start = run.position[plan.event]
    later = [use for use in run.uses if run.position[use.call] > start]
    if not later or any(run.position[message] > start for message in run.user_messages):
        return []
    touched = keywords(" ".join(use.name for use in later)) | keywords(message_text(answer))
    for use in later:
        touched |= keywords(str(use.arguments)) | keywords(str(use.output))
    offered = {tool for _, tool, _ in run.tool_definitions}
    unused = [keywords(tool) for tool in offered - {use.name for use in run.uses}]
    requested = keywords(message_text(run.user_messages[-1])) if run.user_messages else set()
    too_few_calls = len(later) < len(plan.steps) - 1

    def is_untouched(step: str) -> bool:
        words = keywords(step)
        if any(tool and tool <= words and not tool <= touched for tool in unused):
            return True
        return too_few_calls and step != plan.steps[-1] and bool(words & requested) and not words & touched

    return list(filter(is_untouched, plan.steps))
