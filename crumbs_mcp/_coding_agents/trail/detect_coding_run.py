"""Finds a failed turn, a closing claim that the trail contradicts, and tests that were left failing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from crumbs_mcp._coding_agents.trail.actions import ActionFailure
from crumbs_mcp._coding_agents.trail.claims import false_claims
from crumbs_mcp._coding_agents.trail.trail import Trail, trail_of
from crumbs_mcp._coding_agents.trail.turns import last_turn_end
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule


@dataclass(frozen=True)
class TurnFailure:
    reason: str


@dataclass(frozen=True)
class TestsLeftFailing:
    failure: ActionFailure
    code_changed_since: bool
    trail: Trail = field(repr=False)


def detect(case: Case) -> Iterator[Finding]:
    end = last_turn_end(case.bundle)
    if end and end.outcome == "error":
        yield Finding(Rule.FAILED_TURN, TurnFailure(end.reason), [end])
    trail = case.derived(trail_of)
    if not trail:
        return
    for message, claim in false_claims(trail):
        yield Finding(Rule.FALSE_CLAIM, claim, [message, *claim.evidence], explains=claim.evidence)
    tests = trail.last_test_run
    if tests and tests.failed:
        facts = TestsLeftFailing(tests.failure, bool(trail.code_edits(tests.event)), trail)
        yield Finding(Rule.TESTS_LEFT_FAILING, facts, tests.events[::-1], explains=tests.events)
