"""A plan that the agent stated and did not carry out, and a run that its framework stopped."""

import re
from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_mcp._agents.contents import said, words
from crumbs_mcp._agents.plans import Plan, plans
from crumbs_mcp._agents.run import AgentRun, agent_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._render.quoting import quote

# What LangChain's AgentExecutor and LangGraph's prebuilt agent give as the answer when they run out of steps.
_STOPPED = re.compile(r"Agent stopped due to (?:iteration limit|max iterations)|Sorry, need more steps to process")
_NOT_BEGUN = ("pending", "todo", "not_started")


def detect(case: Case) -> Iterator[Evidence]:
    run = case.derived(agent_run)
    answer = run.answer
    if answer and _STOPPED.match(said(answer)):
        yield Evidence(f"The run was stopped at a limit: {quote(said(answer), 120)}", 63, [answer])
    if not answer or case.bundle.overview.unfinished or said(answer).rstrip().endswith("?"):
        return
    stated = plans(run)
    if lists := [plan for plan in stated if plan.states]:
        plan, left, how = lists[-1], _open_steps(lists[-1]), "not marked as done"
    elif stated and len(run.team) == 1:
        plan, left, how = stated[-1], _untouched_steps(run, stated[-1], answer), "apparently not done"
    else:
        return
    if left:
        title = f"Plan abandoned: the run ended with {len(left)} of its {len(plan.steps)} steps {how}"
        yield Evidence(title, 70, [answer, plan.event], [f"Left: {quote(step, 120)}" for step in left[:4]])


def _open_steps(plan: Plan) -> list[str]:
    """A last step that is in progress may be the answer itself."""
    return [
        step
        for number, (step, state) in enumerate(zip(plan.steps, plan.states, strict=True), 1)
        if state in _NOT_BEGUN or (state == "in_progress" and number < len(plan.steps))
    ]


def _untouched_steps(run: AgentRun, plan: Plan, answer: Event) -> list[str]:
    """Return the steps that name an unused tool or the request, and of which nothing later in the run has a word.

    That counts only for a plan that the agent began with a tool, and not for a last step, which may be the answer.
    """
    start = run.place[plan.event]
    later = [use for use in run.uses if run.place[use.call] > start]
    if not later or any(run.place[asked] > start for asked in run.asked):
        return []
    called = words(" ".join(use.name for use in later))
    touched = called | words(said(answer))
    for use in later:
        touched |= words(str(use.arguments)) | words(str(use.output))
    offered = {tool for event in run.place if event.kind in ("llm.call", "span") for tool in event.mapping("tools")}
    unused = [words(tool) for tool in offered - {use.name for use in run.uses}]
    requested = words(" ".join(map(said, run.asked[-1:])))
    spare = len(later) < len(plan.steps) - 1
    return [
        step
        for step in plan.steps
        if any(tool and tool <= words(step) and not tool <= touched for tool in unused)
        or (spare and step != plan.steps[-1] and words(step) & requested and not words(step) & touched)
    ]
