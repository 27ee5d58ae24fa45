"""Calls to a language model that gave no whole answer, and that no retry or fallback recovered from."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.kinds import LlmCall, Span
from crumbs_mcp._agents.run import agent_run
from crumbs_mcp._agents.shortfalls import Shortfall, shortfall
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.retries import superseded
from crumbs_mcp._findings.rules import Rule


@dataclass(frozen=True)
class FaultyModelCall:
    model: str
    shortfall: Shortfall
    explanation: str
    count: int


def detect(case: Case) -> Iterator[Finding]:
    calls = [event for event in case.derived(agent_run).events if isinstance(event, LlmCall)]
    faulty = [(call, how) for call in calls if (how := shortfall(call)) and call not in case.derived(superseded)]
    for group in groups(faulty, lambda pair: (pair[0].name, pair[1])):
        first, how = group[0]
        facts = FaultyModelCall(first.name, how, first.error or first.finish_detail, len(group))
        events = [call for call, _ in group]
        if first.failed:
            yield Finding(Rule.FAILED_MODEL_CALL, facts, events, explains=_failed_turns(case, first))
        else:
            yield Finding(Rule.MODEL_REFUSED if how.ending == "refused" else Rule.INCOMPLETE_MODEL_REPLY, facts, events)


def _failed_turns(case: Case, call: LlmCall) -> list[Span]:
    """Return the failed spans around a call, and their retries."""
    around = [span for span in case.bundle.ancestors(call) if isinstance(span, Span) and span.failed]
    first_attempts = {span.id for span in around}
    return around + [span for span in case.bundle.of(Span) if span.retry_of in first_attempts]
