"""A tool that failed or found nothing, and what the agent did about it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from crumbs_core.model.event import Event
from crumbs_mcp._agents.contents import message_text
from crumbs_mcp._agents.run import AgentRun, Outcome, ToolUse, agent_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule

# These only hold a finding back: an answer with a negation, a word for trouble or a question may admit the problem.
# A closing "Anything else?" is only a courtesy.
_ADMITS = re.compile(
    r"n['’]t\b|(?<!anything else)\?\s*$"
    r"|\b(?:not|no|none|nothing|zero|0|cannot|unable|unavailable|sorry|apolog\w+|unfortunately|fail\w*|errors?"
    r"|problems?|issues?|trouble|timed out|denied|declined|rejected|empty|missing|invalid|unknown|down|try again)\b",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(?:the|is|are|was|has|have|your?|will|it|to|of|and|for|done|I)\b", re.IGNORECASE)
_MAX_MESSAGES = 50


@dataclass(frozen=True)
class ToolProblem:
    tool: str
    outcome: Outcome
    count: int
    ignored_in: Event | None
    """The answer that followed, if it admits no problem."""
    first: ToolUse = field(repr=False)


def detect(case: Case) -> Iterator[Finding]:
    run = case.derived(agent_run)
    for group in groups(_unrecovered_uses(run), lambda use: (use.name, use.outcome, use.turn)):
        first, answer = group[0], _answer_that_ignores(run, group[-1])
        facts = ToolProblem(first.name, first.outcome, len(group), answer, first)
        events = [event for use in group for event in reversed(use.events)]
        if answer:
            rule = Rule.IGNORED_EMPTY_RESULT if first.outcome == "empty" else Rule.IGNORED_TOOL_FAILURE
            yield Finding(rule, facts, [answer, *events], explains=events)
        elif first.outcome == "failed":
            yield Finding(Rule.FAILED_TOOL_CALL, facts, [first.call, *events])


def _unrecovered_uses(run: AgentRun) -> list[ToolUse]:
    """Return the uses that failed, were denied or found nothing, and that no later success made up for.

    The success must be of the same tool, except that any lookup can make up for another.
    """
    found: list[ToolUse] = []
    succeeded: set[str] = set()
    looked_up = False
    for use in reversed(run.uses):
        if use.outcome == "ok":
            succeeded.add(use.name)
            looked_up = looked_up or use.is_lookup
        elif use.outcome != "unanswered" and use.name not in succeeded and not (use.is_lookup and looked_up):
            found.append(use)
    return found[::-1]


def _answer_that_ignores(run: AgentRun, use: ToolUse) -> Event | None:
    """Return the agent's next reply to the user, if nothing that it said up to there admits a problem."""
    start = bisect_right(run.messages, run.position[use.events[-1]], key=run.position.__getitem__)
    user_messages = set(run.user_messages)
    reply = None
    for message in run.messages[start : start + _MAX_MESSAGES]:
        if message in user_messages:
            break
        text = message_text(message)
        if _ADMITS.search(text) or not _ENGLISH.search(text):
            return None
        reply = message
    return reply
