"""One statement that ran many times: typically a query per item of a list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_operation, statement_shape
from crumbs_mcp._debugging.baseline.differences import is_routine
from crumbs_mcp._debugging.rows.repeats import is_known_in_full
from crumbs_mcp._debugging.rows.statements import has_parameters
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.writes import executions, is_whole

_MANY = 10
_ALWAYS = 25
_CONTROL = ("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "PRAGMA", "SET")

Parameters = Literal["varying", "same", "unknown"]


@dataclass(frozen=True)
class RepeatedQuery:
    query: Event
    count: int
    count_is_exact: bool
    """False if the bundle has lost events, so that the query may have run more often."""
    parameters: Parameters
    total_ms: float


def detect(case: Case) -> Iterator[Finding]:
    bundle = case.bundle
    queries = [event for event in bundle.of_kind("db.query") if event.text("operation") not in _CONTROL]
    for alike in groups(queries, lambda event: (event.service, event.text("database"), statement_shape(event))):
        if executions(alike) < _MANY:
            continue
        # Requests that share a bundle, each with a query of its own, repeat nothing.
        group = max(groups(alike, lambda event: _operation(bundle, event)), key=executions)
        count, event = executions(group), group[0]
        if count >= _MANY and not _is_routine(case, event, count):
            total_ms = sum(query.duration_ms or 0 for query in group)
            facts = RepeatedQuery(event, count, is_whole(bundle), _parameters(group), total_ms)
            yield Finding(Rule.REPEATED_QUERY, facts, group)


def _operation(bundle: Bundle, query: Event) -> Event | None:
    return next(filter(is_operation, bundle.ancestors(query)), None)


def _parameters(group: list[Event]) -> Parameters:
    recorded = [query for query in group if not query.number("folded")]
    if len({str([query.text("statement"), query.data.get("params")]) for query in recorded}) > 1:
        return "varying"
    params = group[0].data.get("params")
    known = is_known_in_full(params) if params else not has_parameters(group[0])
    return "same" if known and len(recorded) == len(group) else "unknown"


def _is_routine(case: Case, query: Event, count: int) -> bool:
    """A small batch of about the usual size is how the operation works. What it did still gives the count."""
    return count < _ALWAYS and is_routine(case, query, lambda usual: 2 * executions(usual) >= count)
