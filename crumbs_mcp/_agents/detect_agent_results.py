"""A tool that failed or found nothing, and what the agent did about it."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_mcp._agents.contents import said
from crumbs_mcp._agents.run import AgentRun, Use, agent_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._render.quoting import name, quote, value

# These only hold a finding back: an answer with a negation, a word for trouble or a question may admit the problem.
_ADMITS = re.compile(
    r"n['’]t\b|(?<!anything else)\?\s*$"
    r"|\b(?:not|no|none|nothing|zero|0|cannot|unable|unavailable|sorry|apolog\w+|unfortunately|fail\w*|errors?"
    r"|problems?|issues?|trouble|timed out|denied|declined|rejected|empty|missing|invalid|unknown|down|try again)\b",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(?:the|is|are|was|has|have|your?|will|it|to|of|and|for|done|I)\b", re.IGNORECASE)
_WHAT = {"failed": "failed", "empty": "returned nothing", "denied": "was denied"}


def detect(case: Case) -> Iterator[Evidence]:
    run = case.derived(agent_run)
    for group in groups(_unmended(run), lambda use: (use.name, use.outcome, use.turn)):
        use = group[0]
        events = [event for one in group for event in reversed(one.events)]
        what = f"{name(use.name)} {_WHAT[use.outcome]}{times(group)}"
        called = [f"Called with {value(use.arguments)}"] if use.arguments else []
        result = [f"The result: {value(use.output)}"] if use.recorded else []
        if going_on := _ignoring_step(run, group[-1]):
            details = [*result, f"It then said: {quote(said(going_on))}", *called]
            title = f"{what}, and the answer that followed does not say so"
            yield Evidence(title, 82 if use.outcome != "empty" else 78, [going_on, *events], details, events)
        elif use.outcome == "failed":
            yield Evidence(f"{what}: {value(use.output)}" if use.recorded else what, 68, [use.call, *events], called)


def _unmended(run: AgentRun) -> list[Use]:
    """A later success of the same tool mends a use. So does any later lookup that finds something, for a lookup."""
    found: list[Use] = []
    worked: set[str] = set()
    looked_up = False
    for use in reversed(run.uses):
        if use.outcome == "ok":
            worked.add(use.name)
            looked_up = looked_up or use.reads
        elif use.outcome in _WHAT and use.name not in worked and not (use.reads and looked_up):
            found.append(use)
    return found[::-1]


def _ignoring_step(run: AgentRun, use: Use) -> Event | None:
    """The agent's reply to the person, if nothing that it said up to there admits to a problem."""
    start = bisect_right(run.messages, run.place[use.events[-1]], key=run.place.__getitem__)
    people = set(run.asked)
    reply = None
    for message in run.messages[start : start + 50]:
        if message in people:
            break
        if _ADMITS.search(said(message)) or not _ENGLISH.search(said(message)):
            return None
        reply = message
    return reply
