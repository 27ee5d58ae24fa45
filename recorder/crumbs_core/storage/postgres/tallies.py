"""How many bundles have each label and status, so that no question has to count a project's rows.

A count is the sum of a few slots. A writer takes one slot, as the last step before it commits, so writers seldom wait
for each other. `oldest` and `newest` only widen: they bound the times at which the counted bundles began.
"""

from collections.abc import Iterable
from typing import Any

from psycopg import Connection

from crumbs_core.storage.postgres.encoding import label

ALL = "all|"
"""Every bundle is counted under this label."""

_REVISION = "revision|"
_SLOTS = 16
_ADD = """
ON CONFLICT (label, status, slot) DO UPDATE SET bundles = t.bundles + excluded.bundles,
    oldest = least(t.oldest, excluded.oldest), newest = greatest(t.newest, excluded.newest)
"""
_SAVE = f"""
INSERT INTO crumbs.tallies AS t
SELECT label, status, pg_backend_pid() %% {_SLOTS}, bundles, oldest, newest
FROM unnest(%b::bytea[], %b::text[], %b::bigint[], %b::bigint[], %b::bigint[]) c(label, status, bundles, oldest, newest)
{_ADD}
"""
_DROP_EMPTY = """
WITH held AS (SELECT * FROM crumbs.tallies WHERE label = ANY(%b) FOR UPDATE SKIP LOCKED),
empty AS (
    SELECT label, status, array_agg(slot) AS slots FROM held GROUP BY 1, 2
    HAVING sum(bundles) = 0
    AND count(*) = (SELECT count(*) FROM crumbs.tallies t WHERE t.label = held.label AND t.status = held.status)
)
DELETE FROM crumbs.tallies t USING empty e WHERE t.label = e.label AND t.status = e.status AND t.slot = ANY(e.slots)
"""
"""A label of which a writer holds a slot stays whole, because the other slots may have the times of its bundles."""


class Tallies:
    """The changes of one transaction, which also raises the project's revision."""

    def __init__(self, project: int) -> None:
        self._all = label(project, ALL)
        self._changes: dict[tuple[bytes, str], list[int]] = {(label(project, _REVISION), ""): [1, 0, 0]}

    def add(self, labels: Iterable[bytes | None], status: str, started: int, count: int) -> None:
        """Count a bundle in, or with a `count` of -1 out."""
        for one in filter(None, (self._all, *labels)):
            change = self._changes.setdefault((one, status), [0, started, started])
            change[:] = change[0] + count, min(change[1], started), max(change[2], started)

    def save(self, connection: Connection[Any]) -> None:
        """Every writer locks the rows in the same order, so none waits for another in a circle."""
        rows = [(*key, *change) for key, change in sorted(self._changes.items())]
        connection.execute(_SAVE, [list(column) for column in zip(*rows, strict=True)])

    def drop_empty(self, connection: Connection[Any]) -> None:
        """Delete rows that add up to nothing, so that a label goes with its last bundle."""
        connection.execute(_DROP_EMPTY, (list({one for one, _ in self._changes}),))


def revision_query(project: int) -> tuple[str, tuple[bytes]]:
    return "SELECT coalesce(sum(bundles), 0)::bigint FROM crumbs.tallies WHERE label = %s", (label(project, _REVISION),)
