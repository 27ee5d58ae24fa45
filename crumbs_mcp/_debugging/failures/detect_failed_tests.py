"""Tests that failed with no exception on record, so that the runner's report is all there is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import (
    ExceptionEvent,
    Span,
    Test,
    UiAction,
)
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule

MESSAGE_LENGTH = 240
"""The part of a test's message that its finding shows. Lines of the report that repeat it are dropped."""
_LEADING_TESTS = 3
_MAX_MESSAGE = 20_000
_ERROR_START = 100
_REPORT_LINES = 10
_OUTPUT_LINES = 4
_LIBRARY_FRAME = re.compile(
    r"at .*(?:node_modules|node:|\(internal/|<anonymous>\)$)|at (?:java|jdk|sun|org\.junit|org\.testng|System|Xunit)\."
)
# pytest prints the test's whole source, and marks the line that failed, the error and its place.
_MARKED = re.compile(r"[>E] {2,}\S|\S+:\d+: ")


@dataclass(frozen=True)
class FailedTest:
    test: Test
    message: str
    is_leading: bool
    """Whether it is one of the first few failures, which are shown in full."""
    report: list[str]
    """The lines of the runner's report that add to the message."""
    step: UiAction | Span | None
    """In a browser test, the step that failed."""
    step_output: list[str]
    output: list[str]


def detect(case: Case) -> Iterator[Finding]:
    bundle = case.bundle
    with_exception = {
        above
        for exception in bundle.of(ExceptionEvent)
        if not exception.in_page
        for above in bundle.ancestors(exception)
    }
    failed = (test for test in bundle.of(Test) if test.failed and test not in with_exception)
    for place, test in enumerate(failed):
        message = _one_line((test.message or test.error)[:_MAX_MESSAGE])
        steps = _failed_steps(bundle, test, message)
        step = steps[-1] if steps else None
        facts = FailedTest(
            test,
            message,
            is_leading=place < _LEADING_TESTS,
            report=_report(test, message),
            step=step,
            step_output=[line for line in _lines(step.output)[-_OUTPUT_LINES:] if line not in message] if step else [],
            output=_lines(test.output)[-_OUTPUT_LINES:],
        )
        rule = Rule.FAILED_TEST if facts.is_leading else Rule.FURTHER_FAILED_TEST
        failed_work = [above for above in bundle.ancestors(test) if above.failed]
        yield Finding(rule, facts, [test], explains=[test, *steps, *failed_work])


def _failed_steps(bundle: Bundle, test: Test, message: str) -> list[UiAction | Span]:
    """Return the steps of a test that failed with the error in its message."""
    if not bundle.children(test):
        return []
    return [
        step
        for step in bundle.descendants(test)
        if isinstance(step, UiAction | Span) and step.failed and _one_line(step.error)[:_ERROR_START] in message
    ]


def _report(test: Test, message: str) -> list[str]:
    lines = _lines(test.stacktrace or test.message)
    marked = [line for line in lines if _MARKED.match(line)]
    if any(line.startswith("E ") for line in marked):
        lines = marked[-_REPORT_LINES:]
    elif "most recent call last" in test.stacktrace:
        lines = lines[-_REPORT_LINES:]
    shown = message[:MESSAGE_LENGTH]
    new = [line for line in lines if _one_line(line.removeprefix("E ")) not in shown]
    return [line for line in new if not _LIBRARY_FRAME.match(line)][:_REPORT_LINES]


def _lines(text: str) -> list[str]:
    """Return the lines of a text, except those that are blank or only underline the one before."""
    return [line.strip() for line in text.split("\n") if line.strip(" ^~\r\t")]


def _one_line(text: str) -> str:
    return " ".join(text.split())
