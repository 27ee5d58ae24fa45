"""The tally of a report with several tests, and the names of more failures than there is room to explain."""

from collections import Counter
from collections.abc import Iterator

from crumbs_core.model.kinds import Test
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import LEADING_FINDINGS, Priority, Section
from crumbs_mcp._render.quoting import name

_MAX_FAILURES_WITHOUT_LIST = 8


def sections(page: Page) -> Iterator[SectionBody]:
    bundle = page.case.bundle
    tests = bundle.of(Test)
    if all(test is bundle.head for test in tests):
        return
    tally = Counter(map(_outcome, tests))
    counts = ", ".join(f"{tally[outcome]} {outcome}" for outcome in ("failed", "passed", "skipped") if tally[outcome])
    flaky = [
        SectionLine.citing(Priority.FLAKY_TEST, f"Passed only on a retry: {name(test.name, 200)}", [test])
        for test in tests
        if test.status == "ok" and test.retries
    ]
    yield SectionBody(Section.TEST_TALLY, None, [SectionLine(Priority.TEST_TALLY, f"Tests: {counts}."), *flaky])
    if tally["failed"] > _MAX_FAILURES_WITHOUT_LIST:
        named = {finding.events[0] for finding in page.findings[:LEADING_FINDINGS]}
        others = [test for test in tests if test.failed and test not in named]
        items = [SectionLine.citing(Priority.OTHER_FAILED_TEST, f"  {name(test.name, 200)}", [test]) for test in others]
        yield SectionBody(Section.OTHER_FAILED_TESTS, "Also failed:", items)


def _outcome(test: Test) -> str:
    if test.failed:
        return "failed"
    return "passed" if test.status == "ok" else "skipped"
