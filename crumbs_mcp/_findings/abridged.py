"""Which findings can be trusted when only a part of a large bundle was loaded."""

from crumbs_core.model.huge_bundles import Abridgement
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule

_SHOWN_BY_THEIR_EVENTS = {
    *(Rule.REPORTED_BUG, Rule.FAILED_TEST, Rule.FURTHER_FAILED_TEST, Rule.FAILED_TASK, Rule.FAILED_TURN),
    *(Rule.UNCAUGHT_EXCEPTION, Rule.CAUGHT_EXCEPTION_IN_FAILURE, Rule.CAUGHT_EXCEPTION),
    *(Rule.FIRST_FAILURE, Rule.PROPAGATED_FAILURE, Rule.TOLERATED_FAILURE, Rule.CLIENT_DISCONNECTED),
    *(Rule.ERROR_LINE, Rule.ERROR_LOGGED, Rule.REPEATED_QUERY, Rule.SLOW_STEP),
    *(Rule.COMMIT_SINCE_LAST_PASS, Rule.RECENT_COMMIT),
}
_REST_ON_ALL_BEFORE = {Rule.UNSUPPLIED_ARGUMENT, Rule.UNSUPPLIED_VALUE, Rule.BASELINE_DIFFERENCE, Rule.ABANDONED_PLAN}


def holds_in_part(finding: Finding, abridged: Abridgement) -> bool:
    """Most rules rest on what happened next, which is known only at the bundle's end."""
    if finding.rule in _SHOWN_BY_THEIR_EVENTS:
        return True
    if finding.rule is Rule.FALSE_CLAIM and not any(event.failed for event in finding.events):
        return False  # what was claimed may have been done earlier
    at_end = all(event.seq >= abridged.unbroken_from for event in finding.events)
    return at_end and finding.rule not in _REST_ON_ALL_BEFORE
