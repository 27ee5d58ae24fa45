"""Calls to a language model that gave no whole answer, and that no retry or fallback made good."""

from collections.abc import Iterator

from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._agents.run import agent_run, shortfall
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._findings.retries import superseded
from crumbs_mcp._render.quoting import name, quote


def detect(case: Case) -> Iterator[Evidence]:
    calls = [event for event in case.derived(agent_run).place if event.kind == "llm.call" and shortfall(event)]
    calls = [call for call in calls if call not in case.derived(superseded)]
    for group in groups(calls, lambda call: (call.name, shortfall(call))):
        call = group[0]
        why = call.text("error") or call.text("finish_detail")
        above = [other for other in case.bundle.ancestors(call) if other.failed and other.kind == "span"]
        first_attempts = {span.id for span in above}
        above += [span for span in case.bundle.of_kind("span") if span.text("retry_of") in first_attempts]
        title = f"A call to {name(call.name)} {shortfall(call)}{times(group)}" + (f": {quote(why, 300)}" if why else "")
        score = 81 if call.failed else 55 if ending_of(call.data) == "refused" else 69
        yield Evidence(title, score, group, explains=above if call.failed else [])
