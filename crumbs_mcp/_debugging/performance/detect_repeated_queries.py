"""One statement that ran many times: typically a query per item of a list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery
from crumbs_core.model.naming import is_operation, statement_shape
from crumbs_mcp._debugging.baseline.differences import MIN_BASELINE_RUNS, is_usual_in_case
from crumbs_mcp._debugging.baseline.features import step_key, steps_of
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.rows.repeats import is_known_in_full
from crumbs_mcp._debugging.rows.statements import has_parameters
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Excuse, Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.delays import paused_ms
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.writes import executions, is_whole

_MIN_REPEATS = 10
# The cost matters from this time and share of the run, or from more repeats than a page has items.
_COSTLY_MS, _COSTLY_SHARE, _COSTLY_REPEATS = 100, 0.2, 150
# So do this many repeats, if they are so many times those of any passing run.
_GROWN_REPEATS, _GROWN_FACTOR = 25, 5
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
        if len(group) == len(alike):  # else it is not known in which operation the others ran
            count += bundle.left_out_like(group)
        if count >= _MIN_REPEATS:
            total_ms = sum(query.duration_ms or 0 for query in group)
            facts = RepeatedQuery(first, count, is_whole(bundle), _parameters(group), total_ms)
            yield Finding(Rule.REPEATED_QUERY, facts, group, excuse=_excuse(case, facts))


def _operation(bundle: Bundle, query: DbQuery) -> Event | None:
    return next(filter(is_operation, bundle.ancestors(query)), None)


def _parameters(group: list[DbQuery]) -> Parameters:
    recorded = [query for query in group if not query.folded]
    if len({str([query.statement, query.params]) for query in recorded}) > 1:
        return "varying"
    params = group[0].params
    known = is_known_in_full(params) if params else not has_parameters(group[0])
    return "same" if known and len(recorded) == len(group) else "unknown"


def _excuse(case: Case, facts: RepeatedQuery) -> Excuse | None:
    run = Run.around(case.bundle, facts.query)
    paused, run_ms = paused_ms(case.bundle, facts.query), run.operation.duration_ms or facts.total_ms
    takes_long = facts.total_ms - paused >= _COSTLY_MS and facts.total_ms >= _COSTLY_SHARE * (run_ms - paused)
    if not (takes_long or facts.count >= _COSTLY_REPEATS or _has_grown(case, run, facts)):
        return Excuse.CHEAP
    is_usual = is_usual_in_case(case, facts.query, lambda _, usual: 2 * executions(usual) >= facts.count)
    return Excuse.USUAL if is_usual else None


def _has_grown(case: Case, run: Run, facts: RepeatedQuery) -> bool:
    if facts.count < _GROWN_REPEATS:
        return False
    key = step_key(facts.query) or ""
    usual = [executions(steps_of(peer)[key]) for peer in baseline_runs(case, run) if key in steps_of(peer)]
    return len(usual) >= MIN_BASELINE_RUNS and facts.count >= _GROWN_FACTOR * max(usual)
