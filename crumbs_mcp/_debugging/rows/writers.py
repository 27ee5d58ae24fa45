"""Tells of another run that changed a row: the change, its route and input, and what went wrong in it."""

from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._debugging.commits.commits import commits, explained
from crumbs_mcp._debugging.commits.wording import commit_lines
from crumbs_mcp._debugging.rows.changes import Change
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, told
from crumbs_mcp._findings.ranking import ranked_findings
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.labels import at, describe_change, label, request_line, statement
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.writes import undone

_MAX_EVENTS = 5000
_TELLING = 5


def change_text(change: Change) -> str:
    """`updated orders «id=1042»: «tax_rate: 0.08 -> null» at shop/address.py:18`."""
    query = change.query
    if change.missed:
        fate = f"failed with {quote(query.text('error'))}" if query.failed else "matched no row (0 rows)"
        return f"{label(query)} {fate}{at(query)}: {statement(query)}"
    fate = ""
    if change.undone:
        fate = ", but that was rolled back" if query.id in undone(change.bundle) else ", but did not commit that"
    return describe_change(change.event) + at(query) + fate


def other_run(case: Case, run: Run, other: Run, event: Event | None = None) -> str:
    """`PUT /address with «{...}» -> 200, 12 min earlier [9c01d2aa:e6]`."""
    event = event or other.operation
    lead = run.operation.ts - event.ts
    when = f"{phrases.duration(lead * 1000)} earlier" if lead > 0 else "while this one ran"
    when = when if event.ts <= run.operation.end else f"{phrases.duration((event.ts - run.operation.end) * 1000)} later"
    what = request_line(other.operation) if is_operation(other.operation) else "Code outside any request"
    place = None if other.bundle.id == case.bundle.id else case.source.short(other.bundle.id)
    return f"{what}, {when} {phrases.cite([event.seq], place)}"


def writer_lines(case: Case, run: Run, change: Change) -> list[str]:
    """The details of a finding that a change explains."""
    return [
        f"Changed by {other_run(case, run, change.run, change.event)}: {change_text(change)}",
        *troubles(case, change.run),
    ]


def findings_of(case: Case, other: Run) -> list[Evidence]:
    """The findings that the other run's own summary would lead with."""
    opened = case.derived(_case_of, other)
    inside = {other.operation, *other.events} if opened else set()
    found = opened.derived(ranked_findings) if opened else []
    return [finding for finding in found if finding.events[0] in inside]


def troubles(case: Case, other: Run) -> list[str]:
    """What went wrong or was odd in the other run, and the new code that it ran."""
    opened = case.derived(_case_of, other)
    if not opened:
        return []
    findings = findings_of(case, other)[:2]
    lines = []
    for finding in findings:
        title, *details = wording(finding.facts, Page(opened, Budget(DEFAULT_TOKENS)))
        lines += [f"In that run: {title}", *(f"  {detail}" for detail in details[:2])]
    already = told(findings)
    odd = [d for d in differences(opened, other) if d.weight >= _TELLING and d.origin != "reply" and d not in already]
    lines += [f"In that run: {difference.text}" for difference in odd[: 2 - bool(findings)]]
    for commit in [commit for commit in commits(opened, other).relevant if commit not in already][:1]:
        title, *hunks = commit_lines(explained(opened, commit), Page(opened, Budget(DEFAULT_TOKENS)))
        lines += [f"That run's code was new. {title}", *(f"  {line}" for line in hunks[:8])]
    return lines


def _case_of(case: Case, other: Run) -> Case | None:
    operation = other.operation
    if (
        case.focus
        or not is_operation(operation)
        or operation.kind == "process"
        or len(other.bundle.stored) > _MAX_EVENTS
    ):
        return None
    return Case(case.source, other.bundle, case.analysers, operation)
