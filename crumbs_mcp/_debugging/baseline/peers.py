"""Finds the other runs of an operation."""

from crumbs_core.model.keys import operation_key
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run

MAX_PEERS = 30
ENOUGH_PEERS = 5
_LOOKED_AT = 60
_MAX_EVENTS = 30_000


def peers(case: Case, run: Run) -> list[Run]:
    """The last runs that passed before this one, the newest first. Where those are too few, later ones follow."""
    return case.derived(_peers, run)


def earlier_runs(case: Case, run: Run) -> list[Run]:
    """The last runs before this one, however they ended, the newest first."""
    return case.derived(_neighbours, run, False, None)


def is_sample(case: Case, run: Run) -> bool:
    """Return whether the store may hold passing runs of the operation that are not among the peers."""
    known = {(other.bundle.id, other.operation.seq) for other in (run, *peers(case, run), *earlier_runs(case, run))}
    passed = sum(other.passed for other in earlier_runs(case, run))
    references = case.source.references(operation_key(run.operation), limit=len(known) + 1, status="ok")
    return passed > MAX_PEERS or any((reference.bundle, reference.seq) not in known for reference in references)


def _peers(case: Case, run: Run) -> list[Run]:
    found = [other for other in earlier_runs(case, run) if other.passed]
    if len(found) < ENOUGH_PEERS:  # a failure that repeats pushes the passing runs far back
        found = [other for other in case.derived(_neighbours, run, False, "ok") if other.passed] or found
    if len(found) < ENOUGH_PEERS:
        found += [other for other in case.derived(_neighbours, run, True, "ok") if other.passed]
    return found[:MAX_PEERS]


def _neighbours(case: Case, run: Run, later: bool, status: str | None) -> list[Run]:
    operation = run.operation
    if operation.kind == "process":
        return []
    references = case.source.references(
        operation_key(operation),
        before=2**62 if later else operation.ts,
        after=operation.ts if later else -1,
        limit=_LOOKED_AT,
        oldest_first=later,
        status=status,
    )
    found: list[Run] = []
    read = 0
    for reference in references:
        bundle = case.source.other(reference.bundle)
        if bundle and bundle.overview.whole and reference.seq in bundle.by_seq:
            found.append(Run(bundle, bundle.by_seq[reference.seq]))
            if (read := read + len(bundle.stored)) > _MAX_EVENTS:
                break
    return found
