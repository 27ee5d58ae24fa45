"""Removes the bundles that a project's limits have no room for. `storage.retention` chooses them."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import orjson

from crumbs_core.errors import StoreError
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.maintenance.postgres.ledger import retire_segments
from crumbs_core.storage.maintenance.postgres.removal import BUNDLES_AT_ONCE, prune_bundles
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.encoding import Damaged, load_overview
from crumbs_core.storage.retention import SHARE_FOR_LEDGER, PruningPlan, StoredBundle, choose, rank

_PAGE = 2000
_BYTES_AT_ONCE = 32 * 2**20
_SMALLEST_LEDGER = 8 * 2**20
_NEWEST_FIRST = """
SELECT started, number, id, size, overview,
    EXISTS (SELECT FROM crumbs.receipts r WHERE r.project = b.project AND r.bundle = b.id OFFSET 0)
FROM crumbs.bundles b WHERE project = %(project)s AND started <= %(started)s
AND (started, number) < (%(started)s, %(number)s) ORDER BY started DESC, number DESC LIMIT %(limit)s
"""


def load_limits(database: Database, project: int) -> RetentionLimits:
    """A project has no limits until some are saved."""
    [(saved,)] = database.rows("SELECT retention FROM crumbs.projects WHERE number = %s", (project,))
    with suppress(orjson.JSONDecodeError):
        match orjson.loads(saved or '{"size": null, "age": null, "include": []}'):
            case {"size": int() | None as size, "age": int() | float() | None as age, "include": list(include)}:
                return RetentionLimits(size, age, frozenset(map(str, include)))
    raise StoreError("The project's saved limits cannot be read, so nothing is pruned. Save them again with --save.")


def save_limits(database: Database, project: int, limits: RetentionLimits) -> None:
    size = None if limits.size is None else min(limits.size, 2**62)
    saved = orjson.dumps({"size": size, "age": limits.age, "include": sorted(limits.include)}).decode()
    with database.connection() as connection:
        query = "UPDATE crumbs.projects SET retention = %s, pruned_at = NULL WHERE number = %s"
        connection.execute(query, (None if (size, limits.age) == (None, None) else saved, project))


def project_size(database: Database, project: int) -> int:
    [(size,)] = database.rows("SELECT coalesce(sum(size), 0) FROM crumbs.bundles WHERE project = %s", (project,))
    return int(size)


def plan(database: Database, project: int, limits: RetentionLimits, go_on: Callable[[], bool]) -> PruningPlan:
    """The size is added up from the bundles that are ranked, so two who prune at once do not remove twice as much."""
    if limits.age is None and (limits.size is None or project_size(database, project) <= limits.size):
        return PruningPlan()
    total = 0

    def newest_first() -> Iterator[StoredBundle]:
        nonlocal total
        values = {"project": project, "started": 2**62, "number": 0, "limit": _PAGE}
        while go_on() and (rows := database.rows(_NEWEST_FIRST, values)):
            for values["started"], values["number"], cid, size, overview, received in rows:
                total += size
                with suppress(Damaged):  # it may be tagged, so it stays
                    yield StoredBundle(cid, load_overview(overview), size, shared=False, received=received)

    candidates, spared = rank(newest_first(), limits.include)
    excess = 0 if limits.size is None else total - limits.size
    chosen, excess = choose(candidates, limits, excess, lambda bundle: bundle.size)
    return PruningPlan(chosen, spared, excess > 0)


def prune(database: Database, project: int, limits: RetentionLimits, go_on: Callable[[], bool]) -> PruningPlan:
    """Return what was removed. `go_on` is asked before each transaction. Once it has said no, it must keep to that."""
    planned, removed = plan(database, project, limits, go_on), set()
    batch: dict[str, int] = {}
    for bundle in planned.bundles:
        batch[bundle.id] = bundle.size
        if len(batch) == BUNDLES_AT_ONCE or sum(batch.values()) > _BYTES_AT_ONCE or bundle is planned.bundles[-1]:
            if not go_on():
                break
            removed.update(prune_bundles(database, project, batch))
            batch = {}
    planned.bundles = [bundle for bundle in planned.bundles if bundle.id in removed]
    if removed and go_on():
        room = project_size(database, project) if limits.size is None else limits.size
        retire_segments(database, project, max(_SMALLEST_LEDGER, int(room * SHARE_FOR_LEDGER)))
    return planned
