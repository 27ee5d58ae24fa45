"""In a team that works by messages: a member that crashed, and code that failed."""

import re
from collections.abc import Iterator
from itertools import pairwise

from crumbs_core.model.event import Event
from crumbs_core.model.naming import message_shape
from crumbs_mcp._agents.contents import said
from crumbs_mcp._agents.run import agent_run, speaker
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._render.quoting import name, quote

_TRACEBACK = "Traceback (most recent call last)"
_ERROR_LINE = re.compile(r"^[\w.]{0,200}(?:Error|Exception)\b.*", re.MULTILINE)


def detect(case: Case) -> Iterator[Evidence]:
    """An error is put down to the code that another member had just written, or else to the one who reports it."""
    run = case.derived(agent_run)
    if len(run.team) < 2:
        return
    people = set(run.asked)
    broken = [(before, message) for before, message in pairwise(run.messages) if message not in people]
    for group in groups((pair for pair in broken if _error(pair[1])), lambda pair: message_shape(_error(pair[1]))):
        before, message = group[0]
        error = f"{times(group)}: {quote(_error(message))}"
        reports = [report for _, report in group]
        if "```" in said(before) and speaker(before) != speaker(message):
            yield Evidence(f"The code of {name(speaker(before))} failed{error}", 73, [before, *reports])
        else:
            yield Evidence(f"The turn of {name(speaker(message))} ended in an error{error}", 74, reports)


def _error(message: Event) -> str:
    """Return the error of a message's last traceback. One in a code block is only quoted, and gives none."""
    before, found, traceback = said(message).rpartition(_TRACEBACK)
    error = _ERROR_LINE.search(traceback) if found and before.count("```") % 2 == 0 else None
    return error[0] if error else ""
