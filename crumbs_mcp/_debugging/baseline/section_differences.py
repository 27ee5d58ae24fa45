"""The differences from passing runs that are no finding. Whoever asks may know that one of them matters."""

from collections.abc import Iterator

from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section, told
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line

_PER_2000_TOKENS = 4


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    already = told(evidence)
    reported = {event for finding in evidence for event in (*finding.events, *finding.merged)}
    rest = [
        difference
        for run in case.runs
        for difference in differences(case, run)
        if difference not in already and difference.weight >= 3
        if not (difference.origin == "step" and difference.event in reported and difference.kind == "extra")
    ]
    most = max(_PER_2000_TOKENS, _PER_2000_TOKENS * case.budget.tokens // 2000)
    lines = [Line(f"  {d.text} {phrases.cite([d.event.seq])}", 50 + 3 * d.weight, [d.event.seq]) for d in rest[:most]]
    yield Section(40, "Unlike passing runs:", lines)
