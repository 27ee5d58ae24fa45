"""In a team that works by messages: a member that crashed, and code that failed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from crumbs_core.model.event import Event
from crumbs_core.model.naming import message_shape
from crumbs_core.parsing.log_exceptions import last_exception
from crumbs_mcp._agents.contents import message_text
from crumbs_mcp._agents.run import agent_run, speaker
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule

_TRACEBACK = "Traceback (most recent call last)"
_CODE_FENCE = "```"


@dataclass(frozen=True)
class TeamCrash:
    member: str
    in_written_code: bool
    """The member wrote code that another ran. If not, the member's own turn crashed."""
    error: str
    count: int


def detect(case: Case) -> Iterator[Finding]:
    """An error is blamed on the code that another member had just written, or else on the member that reports it."""
    run = case.derived(agent_run)
    if not run.is_team:
        return
    errors = {message: error for message in run.agent_messages if (error := _reported_error(message))}
    crashes = [(before, message) for before, message in pairwise(run.messages) if message in errors]
    for group in groups(crashes, lambda crash: message_shape(errors[crash[1]])):
        before, message = group[0]
        reports = [report for _, report in group]
        if _CODE_FENCE in message_text(before) and speaker(before) != speaker(message):
            facts = TeamCrash(speaker(before), True, errors[message], len(group))
            yield Finding(Rule.TEAM_CODE_FAILED, facts, [before, *reports])
        else:
            facts = TeamCrash(speaker(message), False, errors[message], len(group))
            yield Finding(Rule.TEAM_MEMBER_CRASHED, facts, reports)


def _reported_error(message: Event) -> str:
    """Return the error of a message's last traceback. One in a code block is only quoted, and gives none."""
    before, heading, traceback = message_text(message).rpartition(_TRACEBACK)
    is_quoted = before.count(_CODE_FENCE) % 2 == 1
    return last_exception(heading + traceback) if heading and not is_quoted else ""
