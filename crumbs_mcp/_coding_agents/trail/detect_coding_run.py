"""In a coding run: a closing claim that the trail contradicts, tests left failing, and a turn that failed."""

from collections.abc import Iterator

from crumbs_mcp._coding_agents.trail import words
from crumbs_mcp._coding_agents.trail.claims import code_changed, contradictions
from crumbs_mcp._coding_agents.trail.trail import trail_of
from crumbs_mcp._coding_agents.trail.turns import last_turn_end
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence


def detect(case: Case) -> Iterator[Evidence]:
    if (end := last_turn_end(case.bundle)) and end.text("outcome") == "error":
        yield Evidence(f"The last turn failed: {words.said(end.text('reason') or 'no reason given', 240)}", 90, [end])
    if not (trail := case.derived(trail_of)):
        return
    for found in contradictions(trail):
        title = f"The closing message claims {words.said(found.claim, 120)}, but {found.fact}"
        details = [
            f"{words.action(trail, call, 160)} -> {words.error(trail, call, 240)}" for call in [found.call] if call
        ]
        yield Evidence(title, 99, [found.message, *found.events], details, found.events)
    tests = trail.checks("test")
    if tests and (last := tests[-1]).failed:
        since = ", and code changed after it without another" if code_changed(trail, last) else ""
        title = f"The last test run failed{since}: {words.action(trail, last, 160)} -> {words.error(trail, last, 240)}"
        yield Evidence(title, 86, last.events[::-1], explains=last.events)
