"""Tasks that this bundle queued, and that failed in a bundle of their own."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.keys import link_key
from crumbs_core.model.kinds import ExceptionEvent, Span
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run

_MAX_TASKS = 20


@dataclass(frozen=True)
class FailedTask:
    task: Run
    exception: ExceptionEvent | None
    count: int


def detect(case: Case) -> Iterator[Finding]:
    bundle = case.bundle
    if case.focus or not case.runs or not bundle.of(Span):
        return
    references = case.source.references(link_key(bundle.id), limit=_MAX_TASKS, status="failed")
    failed = [
        (queued, Run(other, task))
        for other, task in case.source.referenced(references)
        if isinstance(task, Span) and task.has(Span.task) and task.failed and other.id != bundle.id
        for cid, event_id in task.links
        if cid == bundle.id and (queued := bundle.by_id.get(event_id))
    ]
    for group in groups(failed, lambda pair: pair[1].operation.name):
        task = group[0][1]
        exception = next((one for one in reversed(task.of(ExceptionEvent)) if not one.handled), None)
        yield Finding(Rule.FAILED_TASK, FailedTask(task, exception, len(group)), [queued for queued, _ in group])
