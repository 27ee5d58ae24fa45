"""Tests that failed with no exception on record, so that the runner's report is all there is."""

import re
from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, label
from crumbs_mcp._render.quoting import gutter, name, quote

_IN_FULL = 3
_REPORT_LINES = 10
_OUTPUT_LINES = 4
_MESSAGE_LENGTH = 240
_LIBRARY_FRAME = re.compile(
    r"at .*(?:node_modules|node:|\(internal/|<anonymous>\)$)|at (?:java|jdk|sun|org\.junit|org\.testng|System|Xunit)\."
)
# pytest prints the test's whole source, and marks the line that failed, the error and its place.
_MARKED = re.compile(r"[>E] {2,}\S|\S+:\d+: ")


def detect(case: Case) -> Iterator[Evidence]:
    bundle = case.bundle
    raised = {
        above.seq
        for event in bundle.of_kind("exception")
        if not event.data.get("in_page")
        for above in bundle.ancestors(event)
    }
    failed = (test for test in bundle.of_kind("test") if test.failed and test.seq not in raised)
    for place, test in enumerate(failed):
        message = " ".join((test.text("message") or test.text("error"))[:20_000].split())
        below = bundle.descendants(test) if bundle.children(test) else []
        steps = [step for step in below if step.failed and step.kind in ("ui.action", "span")]
        steps = [step for step in steps if " ".join(step.text("error").split())[:100] in message]
        leading = place < _IN_FULL
        said = f": {quote(message, _MESSAGE_LENGTH if leading else 120)}" if message else ""
        yield Evidence(
            f"Test {name(test.name, 200)} failed{at(test)}{said}",
            93 if leading else 81,
            [test],
            _details(test, message, steps)[: None if leading else 1],
            [test, *steps, *(above for above in bundle.ancestors(test) if above.failed)],
        )


def _details(test: Event, message: str, steps: list[Event]) -> list[str]:
    report = _lines(test.text("stacktrace") or test.text("message"))
    marked = [line for line in report if _MARKED.match(line)]
    if any(line.startswith("E ") for line in marked):
        report = marked[-_REPORT_LINES:]
    elif "most recent call last" in test.text("stacktrace"):
        report = report[-_REPORT_LINES:]
    told = message[:_MESSAGE_LENGTH]
    news = [line for line in report if " ".join(line.removeprefix("E ").split()) not in told]
    lines = [gutter("", line, 200) for line in news if not _LIBRARY_FRAME.match(line)][:_REPORT_LINES]
    for step in steps[-1:]:
        lines.insert(0, f"In step {label(step)} {phrases.cite([step.seq])}")
        lines += [
            gutter("log", line, 200) for line in _lines(step.text("output"))[-_OUTPUT_LINES:] if line not in message
        ]
    return lines + [gutter("output", line, 200) for line in _lines(test.text("output"))[-_OUTPUT_LINES:]]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip(" ^~\r\t")]
