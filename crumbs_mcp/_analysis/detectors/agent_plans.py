"""A plan that the agent stated and did not carry out."""

import re
from collections.abc import Iterator

from crumbs_mcp._analysis.agents.contents import said, words
from crumbs_mcp._analysis.agents.plans import Plan, plans, restarts, stopped
from crumbs_mcp._analysis.agents.run import AgentRun, agent_run, speaker
from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.evidence import Evidence
from crumbs_mcp._analysis.groups import times
from crumbs_mcp._bundles.event import mapping_of, mappings_of, text_of
from crumbs_mcp._text.quoting import name, quote

_IN_WORDS = re.compile(
    r"\W*(?:\w+ly,? |then,? )?(?:tell|answer|reply|respond|report|summar|explain|present|give|provide|share"
    r"|confirm|let |inform|compar|decide|determine|analy[sz]|review|recommend|pick|choose|calculate|compute|ask|wait"
    r"|if |write)",
    re.IGNORECASE,
)
_OPEN = ("pending", "in_progress", "todo", "not_started")


def detect(case: Case) -> Iterator[Evidence]:
    run = case.derived(agent_run)
    if again := restarts(run):
        yield Evidence(f"{name(speaker(again[0]))} gave its plan up for a new one{times(again)}", 64, again)
    if last := stopped(run):
        yield Evidence(f"The run was stopped at a limit: {quote(said(last).splitlines()[0], 120)}", 63, [last])
    answer = run.answer
    if not answer or case.bundle.overview.unfinished or said(answer).rstrip().endswith("?"):
        return
    lists = [(use.call, items) for use in run.uses if (items := _todo_list(use.arguments))]
    if lists:
        stated, total = lists[-1][0], len(lists[-1][1])
        left = [step for step, status in lists[-1][1] if status in _OPEN and not _IN_WORDS.match(step)]
    elif (stated_plans := plans(run)) and not run.team[1:]:
        stated, total, left = stated_plans[-1].message, len(stated_plans[-1].steps), _not_begun(run, stated_plans[-1])
    else:
        return
    if left:
        title = f"Plan abandoned: the run ended with {len(left)} of its {total} steps not done"
        yield Evidence(title, 70, [answer, stated], [f"Not done: {quote(step, 120)}" for step in left[:4]])


def _todo_list(arguments: object) -> list[tuple[str, str]]:
    """The steps and their states, if a tool was given a list of them."""
    return [
        (step, text_of(item.get("status")))
        for key, held in mapping_of(arguments).items()
        if key in ("todos", "plan", "steps", "tasks")
        for item in mappings_of(held)
        if (step := next((text_of(item[k]) for k in ("content", "step", "title", "task") if k in item), ""))
    ]


def _not_begun(run: AgentRun, plan: Plan) -> list[str]:
    """Steps are matched with later calls by their words. That counts only for a plan that was begun with a tool."""
    later = [use for use in run.uses if run.place[use.call] > run.place[plan.message]]
    work = [step for step in plan.steps if not _IN_WORDS.match(step)]
    if len(later) >= len(work) or any(run.place[asked] > run.place[plan.message] for asked in run.asked):
        return []
    left = list(work)
    for use in later:
        about = words(f"{use.name} {use.arguments}")
        nearest = max(left, key=lambda step: len(words(step) & about) + len(words(step) & words(use.name)))
        if not words(nearest) & about:
            return []
        left.remove(nearest)
    return left if later else []
