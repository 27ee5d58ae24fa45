"""One statement that ran many times: typically a query per item of a list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery
from crumbs_core.model.naming import is_operation, statement_shape
from crumbs_mcp._debugging.baseline.differences import is_routine
from crumbs_mcp._debugging.rows.repeats import is_known_in_full
from crumbs_mcp._debugging.rows.statements import has_parameters
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.writes import executions, is_whole

_MIN_REPEATS = 10
_NEVER_ROUTINE = 25
_CONTROL = ("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "PRAGMA", "SET")

Parameters = Literal["varying", "same", "unknown"]


@dataclass(frozen=True)
class RepeatedQuery:
    query: DbQuery
    count: int
    count_is_exact: bool
    """False if the bundle has lost events, so that the query may have run more often."""
    parameters: Parameters
    total_ms: float


def detect(case: Case) -> Iterator[Finding]:
    bundle = case.bundle
    queries = [query for query in bundle.of(DbQuery) if query.operation not in _CONTROL]
    for alike in groups(queries, lambda query: (query.service, query.database, statement_shape(query))):
        if executions(alike) < _MIN_REPEATS:
            continue
        # Requests that share a bundle, each with a query of its own, repeat nothing.
        group = max(groups(alike, lambda query: _operation(bundle, query)), key=executions)
        count, first = executions(group), group[0]
        if count >= _MIN_REPEATS and not _is_routine(case, first, count):
            total_ms = sum(query.duration_ms or 0 for query in group)
            facts = RepeatedQuery(first, count, is_whole(bundle), _parameters(group), total_ms)
            yield Finding(Rule.REPEATED_QUERY, facts, group)


def _operation(bundle: Bundle, query: DbQuery) -> Event | None:
    return next(filter(is_operation, bundle.ancestors(query)), None)


def _parameters(group: list[DbQuery]) -> Parameters:
    recorded = [query for query in group if not query.folded]
    if len({str([query.statement, query.params]) for query in recorded}) > 1:
        return "varying"
    params = group[0].params
    known = is_known_in_full(params) if params else not has_parameters(group[0])
    return "same" if known and len(recorded) == len(group) else "unknown"


def _is_routine(case: Case, query: DbQuery, count: int) -> bool:
    """Whether the repeats are a small batch of about the size that passing runs have."""
    return count < _NEVER_ROUTINE and is_routine(case, query, lambda usual: 2 * executions(usual) >= count)
