"""Calls to a language model that failed, were refused, or ran into the limit on their length."""

from collections.abc import Iterator

from crumbs_mcp._analysis.agents.run import agent_run
from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.evidence import Evidence
from crumbs_mcp._analysis.groups import groups, times
from crumbs_mcp._bundles.event import Event
from crumbs_mcp._text.quoting import name, quote

_SCORES = {"failed": 81, "was cut off at its token limit": 69, "was refused": 55}


def detect(case: Case) -> Iterator[Evidence]:
    calls = [event for event in case.derived(agent_run).place if event.kind == "llm.call" and _fault(event)]
    for group in groups(calls, lambda call: (call.name, _fault(call))):
        call = group[0]
        error = f": {quote(call.text('error'), 300)}" if call.text("error") else ""
        above = [other for other in case.bundle.ancestors(call) if other.failed and other.kind == "span"]
        title = f"A call to {name(call.name)} {_fault(call)}{times(group)}{error}"
        yield Evidence(title, _SCORES[_fault(call)], group, explains=above if call.failed else [])


def _fault(call: Event) -> str:
    if call.failed:
        return "failed"
    if call.text("finish_reason").lower() in ("length", "max_tokens", "max_output_tokens"):
        return "was cut off at its token limit"
    return "was refused" if call.data.get("refusal") is True else ""
