"""Lists the differences from the baseline that no finding reports. The reader may know that one of them matters."""

from collections.abc import Iterator

from crumbs_mcp._debugging.baseline.anomalies import Deviation
from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._debugging.baseline.wording import difference_text
from crumbs_mcp._findings.finding import reported
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import Priority, Section

_MAX_LINES = 4
_MIN_WEIGHT = 3


def sections(page: Page) -> Iterator[SectionBody]:
    already_reported = reported(page.findings)
    cited = {event for finding in page.findings for event in (*finding.events, *finding.merged)}
    rest = [
        difference
        for run in page.case.runs
        for difference in differences(page.case, run)
        if difference not in already_reported and difference.weight >= _MIN_WEIGHT
        if not (difference.deviation is Deviation.EXTRA_STEP and difference.event in cited)
    ]
    items = [
        SectionLine.citing(
            Priority.DIFFERENCE, f"  {difference_text(difference)}", [difference.event], difference.weight
        )
        for difference in rest[: page.scaled(_MAX_LINES)]
    ]
    yield SectionBody(Section.DIFFERENCES, "Unlike passing runs:", items)
