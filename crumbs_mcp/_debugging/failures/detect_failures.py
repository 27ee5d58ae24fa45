"""Requests, queries, tests, commands and spans that failed. Work that failed with them is merged into their finding."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    Cache,
    DbQuery,
    Http,
    HttpClient,
    HttpServer,
    Process,
    Span,
    Test,
    UiAction,
)
from crumbs_core.model.naming import is_operation, message_shape, step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.retries import successful_retries
from crumbs_mcp._findings.rules import Rule

_STEPS = (HttpServer, HttpClient, DbQuery, Cache, Test, Process, Span, UiAction)
_MAX_TRACED = 100


@dataclass(frozen=True)
class FailedStep:
    step: Event
    error: str
    status_code: float | None
    run_passed: bool
    count: int


@dataclass(frozen=True)
class RetriedRequest:
    """A request that succeeded in the end. Its earlier attempts may explain a delay."""

    attempt: HttpClient
    error: str
    status_code: float | None
    count: int


def detect(case: Case) -> Iterator[Finding]:
    yield from _retried_requests(case)
    yield from _failed_steps(case)


def _retried_requests(case: Case) -> Iterator[Finding]:
    retries = case.derived(successful_retries)
    attempts = [call for call in case.bundle.of(HttpClient) if call.failed and call in retries]
    for group in groups(attempts, _identity):
        first = group[0]
        facts = RetriedRequest(first, first.error, first.status_code, len(group))
        yield Finding(Rule.RETRIED_REQUEST, facts, [*group, retries[first]])


def _failed_steps(case: Case) -> Iterator[Finding]:
    bundle = case.bundle
    failed = [step for step in bundle.of(*_STEPS) if step.failed]
    with_failed_child = {step.parent for step in failed}
    for group in groups((step for step in failed if not _was_recovered(case, step)), _identity):
        step = group[0]
        if _is_validation(case, step):
            continue
        failed_work = [above for one in group[:_MAX_TRACED] for above in bundle.ancestors(one) if above.failed]
        if step.id in with_failed_child:
            rule = Rule.PROPAGATED_FAILURE
        elif is_operation(step) or failed_work:
            rule = Rule.FIRST_FAILURE
        else:
            rule = Rule.TOLERATED_FAILURE
        error = step.error or Test.message.of(step)
        facts = FailedStep(step, error, Http.status_code.of(step), bundle.overview.status == "ok", bundle.count(group))
        yield Finding(rule, facts, group, explains=failed_work)


def _was_recovered(case: Case, step: Event) -> bool:
    """Whether a retry of the step or of the call that it answered succeeded, or a later turn did."""
    bundle, retries = case.bundle, case.derived(successful_retries)
    if isinstance(step, HttpServer):
        return bundle.by_id.get(step.parent or "") in retries and bundle.overview.status != "failed"
    if isinstance(step, Span) and step.has(Span.transcript):  # a failed last turn has a finding of its own
        return bundle.overview.last_turn == "error" or bundle.overview.status != "failed"
    return step in retries


def _is_validation(case: Case, step: Event) -> bool:
    """Whether a query broke a constraint and the request was then refused, which is a way to check its input."""
    return isinstance(step, DbQuery) and "Integrity" in step.error and bool(case.runs) and case.runs[0].refused


def _identity(step: Event) -> Hashable:
    return step.kind, step.service, step_name(step), Http.status_code.of(step), message_shape(step.error)
