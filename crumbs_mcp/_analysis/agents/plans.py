"""The plans that an agent states in its messages, and the signs that it gave them up."""

import re
from typing import NamedTuple

from crumbs_mcp._analysis.agents.contents import said
from crumbs_mcp._analysis.agents.run import AgentRun, speaker
from crumbs_mcp._bundles.event import Event

_PLAN = re.compile(r"(?:\bplan\b|\bI(?: will|['’]ll))[^\n]{0,80}?[:.]\**\s+(?=(?:step )?\**1[.):])", re.IGNORECASE)
_STEP = re.compile(r"(?:^|(?<=\s))(?:step )?\d{1,2}[.):]\s", re.IGNORECASE)
_NEW_PLAN = re.compile(r"\W*(?:here is (?:a|the|my) )?(?:new|revised|updated) plan\b", re.IGNORECASE)
_AT_LIMIT = re.compile(
    r"\W*(?:max(?:imum)? (?:number of )?(?:round|time|turn|step|iteration|message)s?\b.{0,20} (?:reached|exceeded)"
    r"|agent stopped due to|sorry, need more steps)",
    re.IGNORECASE,
)


class Plan(NamedTuple):
    message: Event
    steps: list[str]


def plans(run: AgentRun) -> list[Plan]:
    """Numbered lists that are introduced as what the agent will do."""
    found = []
    for message in run.said:
        text = said(message)[:20_000]
        if start := _PLAN.search(text):
            steps = [step.strip().partition("\n")[0] for step in _STEP.split(text[start.end() :])[1:]]
            found += [Plan(message, steps)] if steps[1:] else []
    return found


def restarts(run: AgentRun) -> list[Event]:
    """The messages in which the lead of a team gives its plan up for a new one."""
    return [m for m in run.said if run.team[1:] and speaker(m) == run.team[0] and _NEW_PLAN.match(said(m))]


def stopped(run: AgentRun) -> Event | None:
    """The last message, if a framework wrote it because the run had used up its turns or its time."""
    return next((message for message in run.said[-1:] if _AT_LIMIT.match(said(message))), None)
