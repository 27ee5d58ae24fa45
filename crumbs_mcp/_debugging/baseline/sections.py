"""Lists what is not a finding: what has an excuse, and the weaker differences. The reader may know that one matters."""

from collections.abc import Iterator

from crumbs_mcp._debugging.baseline.anomalies import Deviation
from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._debugging.baseline.wording import difference_text
from crumbs_mcp._findings.finding import Excuse, reported
from crumbs_mcp._findings.ranking import excused_findings
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._render.page import Page, SectionBody, SectionLine, wording
from crumbs_mcp._render.priorities import Priority, Section

_MAX_LINES = 4
_MIN_WEIGHT = 3
_MAX_EXCUSED, _MAX_DETAILS = 3, 2
_LINE_SHARE = 0.25
_EXCUSES = {
    Excuse.USUAL: "Passing runs do this too",
    Excuse.TEST_PASSED: "The test passed with this",
    Excuse.REFUSAL: "The request was refused with this",
    Excuse.HANDLED: "The code seems to expect this",
    Excuse.DRY_RUN: "Probably a dry run",
    Excuse.PAUSE: "The machine was busy or paused",
    Excuse.WARM_UP: "Probably a first request's warm-up",
}
"""Routine work and cheap repeats are not listed, because the steps count them."""


def sections(page: Page) -> Iterator[SectionBody]:
    yield SectionBody(Section.EXCUSED, "Not counted as findings:", list(_excused_lines(page)))
    yield _differences(page)


def _excused_lines(page: Page) -> Iterator[SectionLine]:
    listed = [(_EXCUSES[one.excuse], one) for one in excused_findings(page.case) if one.excuse in _EXCUSES]
    clip = page.budget.share(_LINE_SHARE).clip
    for place, (why, finding) in enumerate(listed[: page.scaled(_MAX_EXCUSED)]):
        title, *details = map(clip, wording(finding.facts, page))
        shown = details[:_MAX_DETAILS] if finding.rule is not Rule.SLOW_STEP else []
        yield SectionLine.citing(Priority.EXCUSED, f"  {why}: {title}", finding.events, place, shown)


def _differences(page: Page) -> SectionBody:
    already_reported = reported(page.findings)
    cited = {event for finding in page.findings for event in (*finding.events, *finding.merged)}
    rest = [
        difference
        for run in page.case.runs
        for difference in differences(page.case, run)
        if difference not in already_reported and difference.weight >= _MIN_WEIGHT
        if not (difference.deviation in (Deviation.EXTRA_STEP, Deviation.STATUS_CODE) and difference.event in cited)
    ]
    rest = list({difference_text(difference): difference for difference in reversed(rest)}.values())[::-1]
    items = [
        SectionLine.citing(
            Priority.DIFFERENCE, f"  {difference_text(difference)}", [difference.event], difference.weight
        )
        for difference in rest[: page.scaled(_MAX_LINES)]
    ]
    return SectionBody(Section.DIFFERENCES, "Unlike passing runs:", items)
