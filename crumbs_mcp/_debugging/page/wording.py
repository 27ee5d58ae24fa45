"""The sentences for a person's report."""

from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import ExceptionEvent, UiChange
from crumbs_mcp._debugging.page.detect_reports import BugReport
from crumbs_mcp._render.labels import request_line, thrown
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import duration
from crumbs_mcp._render.quoting import name, quote


@wording.register
def _bug_report(facts: BugReport, page: Page) -> Iterator[str]:
    report = facts.report
    where = f" on {name(report.url, 120)}" if report.url else ""
    yield f"A person reported{where}: {quote(report.text, 600)}"
    for earlier in facts.earlier:
        action, *rest = (
            f"{_brief(event)} {page.cite(event, earlier.bundle_id)}"
            for event in (earlier.action, *earlier.consequences)
        )
        when = duration(max(0, report.ts - earlier.action.ts) * 1000)
        yield f"{when} before: {action}" + (f", then {', '.join(rest)}" if rest else "")


def _brief(event: Event) -> str:
    if isinstance(event, ExceptionEvent):
        return thrown(event.type or event.name, event.message, 120)
    if isinstance(event, UiChange):
        return f"on the page {quote(event.text, 240)}"
    return request_line(event, 80)
