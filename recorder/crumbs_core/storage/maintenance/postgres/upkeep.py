"""What every server does in the background: it seals the ledgers, and prunes the projects that have limits."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.maintenance.postgres import pruning
from crumbs_core.storage.maintenance.postgres.ledger import seal
from crumbs_core.storage.postgres.database import Database

_SEAL_SECONDS, _LOOK_SECONDS, _STOP_SECONDS = 5.0, 20.0, 5.0
_SHARE_KEPT = 0.9
_HOUR = 3600
_UNSEALED = """
SELECT number FROM crumbs.projects WHERE EXISTS (SELECT FROM crumbs.unsealed WHERE project = number OFFSET 0)
"""
_TAKE_TURN = """
UPDATE crumbs.projects p SET pruned_at = clock_timestamp() FROM (
    SELECT number, pruned_at FROM crumbs.projects
    WHERE retention IS NOT NULL AND (pruned_at IS NULL OR pruned_at < now() - interval '5 minutes')
    ORDER BY pruned_at NULLS FIRST LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
) due WHERE p.number = due.number
RETURNING p.number, p.pruned_at, date_trunc('hour', due.pruned_at) IS DISTINCT FROM date_trunc('hour', now())
"""
_KEEP_TURN = """
UPDATE crumbs.projects SET pruned_at = clock_timestamp() WHERE number = %s AND pruned_at = %s RETURNING pruned_at
"""


@contextmanager
def keep_up(database: Database, warn: Callable[[str], None]) -> Iterator[None]:
    """Run for the length of a block. A failure is reported once, and the work is tried again later."""
    stopping = threading.Event()

    def repeat(what: str, work: Callable[[], None], seconds: float) -> None:
        reported = ""
        while not stopping.wait(seconds):
            try:
                work()
                reported = ""
            except Exception as error:
                if reported != (reported := str(error)):
                    warn(f"Could not {what}: {error if isinstance(error, CrumbsError) else repr(error)}")

    jobs = [
        ("seal the ledger", lambda: seal_projects(database), _SEAL_SECONDS),
        ("prune", lambda: prune_projects(database, stopping), _LOOK_SECONDS),
    ]
    threads = [threading.Thread(target=repeat, args=job, name="crumbs-upkeep", daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(_STOP_SECONDS)


def seal_projects(database: Database) -> None:
    for (project,) in database.rows(_UNSEALED):
        seal(database, project, wait=False)


def prune_projects(database: Database, stopping: threading.Event) -> None:
    """Prune each project that no server has looked at for five minutes."""
    while not stopping.is_set():
        with database.connection() as connection:
            due = connection.execute(_TAKE_TURN).fetchone()
        if not due:
            return
        project, taken_at, is_new_hour = due
        limits = pruning.load_limits(database, project)
        by_age = limits.age is not None and (is_new_hour or limits.age < _HOUR)
        by_size = limits.size is not None and pruning.project_size(database, project) > limits.size
        if by_age or by_size:
            size = int(limits.size * _SHARE_KEPT) if limits.size and by_size else limits.size
            pruning.prune(database, project, replace(limits, size=size), _turn(database, project, taken_at, stopping))


def _turn(database: Database, project: int, taken_at: object, stopping: threading.Event) -> Callable[[], bool]:
    """Return a function that renews the turn. That fails once another server has taken it, or the limits are new."""

    def go_on() -> bool:
        nonlocal taken_at
        with database.connection() as connection:
            (taken_at,) = connection.execute(_KEEP_TURN, (project, taken_at)).fetchone() or (None,)
        return taken_at is not None and not stopping.is_set()

    return go_on
