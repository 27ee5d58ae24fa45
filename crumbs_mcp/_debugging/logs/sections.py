"""The sections that quote log records, and the numbered lines of a log or of a command's output."""

import heapq
import re
from collections.abc import Iterator

from crumbs_core.model.kinds import (
    Log,
    Span,
)
from crumbs_core.model.naming import message_shape
from crumbs_core.parsing.log_signs import Sign
from crumbs_mcp._debugging.logs.output import LogOutput, outputs
from crumbs_mcp._debugging.logs.weights import OutputLine
from crumbs_mcp._debugging.outline.steps import is_logged_step
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.phrases import times
from crumbs_mcp._render.priorities import Priority, Section
from crumbs_mcp._render.quoting import gutter, name, quote

_MAX_RECORDS = 6
_RECORD_LENGTH = 240
_LINES_OF_HEALTHY_RUN = 5
_LINES_BESIDE_EXCEPTION = 25
_MIN_TOKENS_PER_LINE = 5
_ERRORS_IN_FULL = 5
_FULL_LENGTH = 600
_START = re.compile(r"(?:\s*\S){0,120}\S{0,8}")


def sections(page: Page) -> Iterator[SectionBody]:
    yield _log_records(page)
    for output in page.case.derived(outputs):
        yield _output(page, output)


def _log_records(page: Page) -> SectionBody:
    """Show the last records of a failure, or of a bundle that holds nothing else. Of a healthy run, show warnings."""
    bundle = page.case.bundle
    cited = {seq for finding in page.findings for seq in finding.cited}
    records = [log for log in bundle.of(Log) if not log.has(Log.line) and log.message and log.seq not in cited]
    if not bundle.overview.agent:  # "What it did" shows these
        records = [record for record in records if not is_logged_step(record)]
    if bundle.overview.status == "ok" and len(bundle.of(Log)) < len(bundle.events):
        records = [record for record in records if _is_warning(record)]
    alike = groups(records, lambda record: message_shape(record.message))
    chosen = sorted(alike, key=lambda group: (_is_warning(group[-1]), group[-1].ts))[-_MAX_RECORDS:]
    chosen.sort(key=lambda group: group[-1].ts)
    return SectionBody(Section.LOG_RECORDS, "Logged:", [_record(group, bundle.count(group)) for group in chosen])


def _is_warning(record: Log) -> bool:
    return record.level == "warning"


def _record(group: list[Log], count: int) -> SectionLine:
    last = group[-1]
    message = last.message.strip()
    if "\n" in message and len(message) > _RECORD_LENGTH:  # captured output, which ends with what matters
        message = f"…{message[-_RECORD_LENGTH:]}"
    text = f"  {name(last.level or last.name, 30)} {quote(message, _RECORD_LENGTH + 30)}{times(count)}"
    return SectionLine.citing(Priority.WARNING_RECORD if _is_warning(last) else Priority.LOG_RECORD, text, group[::-1])


def _output(page: Page, output: LogOutput) -> SectionBody:
    """Show as many lines of a failure as fit, and otherwise only the last."""
    if output.failed or output.may_have_failed:
        items = _relevant_lines(output, page.budget.tokens // _MIN_TOKENS_PER_LINE)
    else:
        last = output.last_lines(_LINES_OF_HEALTHY_RUN)
        items = [
            SectionLine(Priority.LAST_OUTPUT, _quoted(line), [line.record], place) for place, line in enumerate(last)
        ]
    what = "Log" if output.owner is None or isinstance(output.owner, Span) else "Output"
    if output.has_unknown_end:
        what += " that does not say how it ended"
    last_number = max(output.records[0].line or 0, output.records[-1].line or 0)
    return SectionBody(Section.OUTPUT, f"{what}, by line number (last: {last_number:.0f}):", items)


def _relevant_lines(output: LogOutput, most: int) -> list[SectionLine]:
    lines, (severity, relevance) = output.lines, output.weights
    priority = Priority.FAILED_OUTPUT
    if output.has_structured_failure:
        priority, most = Priority.OUTPUT_BESIDE_EXCEPTION, _LINES_BESIDE_EXCEPTION
    with_text = (index for index in reversed(range(len(lines))) if lines[index].text.strip())
    best = heapq.nlargest(most, with_text, key=relevance.__getitem__)
    in_full = [index for index in best if lines[index].sign == Sign.ERROR and severity[index] >= 1][:_ERRORS_IN_FULL]
    return [
        SectionLine(priority, _quoted(lines[index], in_full=index in in_full), [lines[index].record], relevance[index])
        for index in sorted(best)
    ]


def _quoted(line: OutputLine, *, in_full: bool = False) -> str:
    """Quote a line's start. If carriage returns redrew the line, add what a terminal showed in the end."""
    text = line.full_text
    start = _START.match(text[: 4 * _FULL_LENGTH])
    limit = max(start.end() if start else 0, _FULL_LENGTH if in_full else 0)
    redrawn, _, final = text.rpartition("\r")
    if redrawn and len(text) > limit:
        if len(redrawn) > limit:
            redrawn = f"{redrawn[:limit]}…"
        text = f"{redrawn} {final[:limit]}"
        limit = len(text)
    return gutter(f"{line.record.line:.0f}", text.replace("\r", " "), limit)
