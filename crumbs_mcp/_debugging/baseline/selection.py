"""Selects a run's baseline among the other runs of its operation."""

from crumbs_core.model.baseline import ENOUGH_BASELINE_RUNS, MAX_BASELINE_RUNS
from crumbs_core.model.keys import operation_key
from crumbs_core.model.kinds import HttpServer, Process
from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_core.storage.interface import Filter, KeyQuery, Reference
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run

_MAX_CANDIDATES = 60
_MAX_EVENTS_READ = 30_000
# Large runs have a smaller baseline: beyond so many runs, one is added only while they hold few events.
_RUNS_OF_ANY_SIZE, _FEW_EVENTS = 10, 700


def baseline_runs(case: Case, run: Run) -> list[Run]:
    """Return the last runs that passed before this one, the newest first. If they are too few, later ones follow."""
    return case.derived(_baseline_runs, run)


def earlier_runs(case: Case, run: Run) -> list[Run]:
    """Return the last runs before this one, however they ended, the newest first."""
    return case.derived(_earlier_runs, run)


def neighbouring_runs(case: Case, run: Run) -> list[Run]:
    """Return the last requests of any route that passed in a request's service before it."""
    return case.derived(_neighbouring_runs, run) if isinstance(run.operation, HttpServer) else []


def _neighbouring_runs(case: Case, run: Run) -> list[Run]:
    environment = run.operation.environment or run.bundle.overview.environment or NO_ENVIRONMENT
    chosen = Filter(status="ok", service=run.operation.service, environment=environment, until=run.operation.ts)
    entries = case.source.entries(chosen, limit=_RUNS_OF_ANY_SIZE, wait=False)
    ids = [entry.id for entry in entries if not entry.overview.rerun_of]
    bundles = case.source.others([one for one in ids if one != run.bundle.id]).values()
    return _passed([Run(bundle, bundle.head) for bundle in bundles if isinstance(bundle.head, HttpServer)])


def is_sampled(case: Case, run: Run) -> bool:
    """Whether the store may hold passing runs of the operation that are not in the baseline."""
    earlier = earlier_runs(case, run)
    if sum(other.passed for other in earlier) > MAX_BASELINE_RUNS:
        return True
    known = {(other.bundle.id, other.operation.seq) for other in (run, *baseline_runs(case, run), *earlier)}
    query = KeyQuery(operation_key(run.operation), limit=len(known) + 1, status="ok", reruns=False)
    [references] = case.source.lookup([query])
    return any((reference.bundle, reference.seq) not in known for reference in references)


def _baseline_runs(case: Case, run: Run) -> list[Run]:
    found = _passed(earlier_runs(case, run))
    if len(found) < ENOUGH_BASELINE_RUNS:  # a failure that repeats pushes the passing runs far back
        found = _passed(_nearest_runs(case, run, status="ok")) or found
    if len(found) < ENOUGH_BASELINE_RUNS:
        found += _passed(_nearest_runs(case, run, status="ok", later=True))
    return found[:MAX_BASELINE_RUNS]


def _passed(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.passed]


def _earlier_runs(case: Case, run: Run) -> list[Run]:
    return _nearest_runs(case, run)


def _affordable(case: Case, references: list[Reference]) -> list[Reference]:
    """A case that was opened from another one gets half as much."""
    share, sizes = 0.5 if case.focus else 1, {}
    for count, reference in enumerate(references):
        sizes[reference.bundle] = reference.bundle_events
        if count >= share * _RUNS_OF_ANY_SIZE and sum(sizes.values()) > share * _FEW_EVENTS:
            return references[:count]
    return references


def _nearest_runs(case: Case, run: Run, *, status: str | None = None, later: bool = False) -> list[Run]:
    """Return the runs of the same operation just before this one, or just after it, the nearest first."""
    operation = run.operation
    if isinstance(operation, Process) or run.bundle.abridged:
        return []
    key = operation_key(operation)
    query = KeyQuery(key, limit=_MAX_CANDIDATES, status=status, reruns=False)
    query = query._replace(after=operation.ts, oldest_first=True) if later else query._replace(before=operation.ts)
    [references] = case.source.lookup([query])
    found = []
    events_read = 0
    for bundle, event in case.source.referenced(_affordable(case, references)):
        if bundle.overview.whole and not bundle.abridged and bundle.overview.shares_environment(run.bundle.overview):
            found.append(Run(bundle, event))
            events_read += len(bundle.stored)
            if events_read > _MAX_EVENTS_READ:
                break
    return found
