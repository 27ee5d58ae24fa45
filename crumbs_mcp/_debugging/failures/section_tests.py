"""The tally of a report with several tests, and the names of more failures than there is room to explain."""

from collections import Counter
from collections.abc import Iterator

from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name

_SURE_OF_ROOM = 3
_FEW = 8


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    tests = case.bundle.of_kind("test")
    if all(test is case.bundle.head for test in tests):
        return
    tally = Counter("failed" if test.failed else "passed" if test.status == "ok" else "skipped" for test in tests)
    counts = ", ".join(f"{tally[outcome]} {outcome}" for outcome in ("failed", "passed", "skipped") if tally[outcome])
    lines = [Line(f"Tests: {counts}.", 150)]
    lines += [
        Line(f"Passed only on a retry: {name(test.name, 200)} {phrases.cite([test.seq])}", 45, [test.seq])
        for test in tests
        if test.status == "ok" and test.texts("retries")
    ]
    yield Section(10, None, lines)
    if tally["failed"] > _FEW:
        named = {found.events[0] for found in evidence[:_SURE_OF_ROOM]}
        rest = [test for test in tests if test.failed and test not in named]
        names = [Line(f"  {name(test.name, 200)} {phrases.cite([test.seq])}", 96, [test.seq]) for test in rest]
        yield Section(11, "Also failed:", names)
