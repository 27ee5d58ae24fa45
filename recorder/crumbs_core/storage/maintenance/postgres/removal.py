"""Removes bundles from a project. Pruning and forgetting both go through here."""

from collections.abc import Collection, Mapping
from typing import Any

from psycopg import Connection

from crumbs_core.storage.maintenance.postgres.ledger import lock_ledger
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.deletion import delete_bundles
from crumbs_core.storage.postgres.rows import copy_rows, lock_bundles

BUNDLES_AT_ONCE = 100
_NAMED = "project = %(project)s AND bundle = ANY(%(ids)b::text[])"
_MARK = """
INSERT INTO crumbs.removed AS r SELECT %(project)s, unnest(%(ids)b::text[]), %(op)s
ON CONFLICT (project, bundle) DO UPDATE SET op = excluded.op WHERE r.op <> 'forget'
"""
_DELETE_OWN_EXCERPTS = """
DELETE FROM crumbs.excerpts WHERE project = %(project)s AND subject = ANY(%(ids)b::text[]) RETURNING bundle
"""
_DELETE_UNUSED_RECEIPTS = f"""
DELETE FROM crumbs.receipts r WHERE {_NAMED}
AND NOT EXISTS (SELECT FROM crumbs.excerpts WHERE project = r.project AND bundle = r.bundle)
AND NOT EXISTS (SELECT FROM crumbs.bundles WHERE project = r.project AND id = r.bundle)
"""


def prune_bundles(database: Database, project: int, sizes: Mapping[str, int]) -> list[str]:
    """Return the removed ids. A bundle whose size has changed stays, since it may have been tagged."""
    with database.connection() as connection:
        lock_ledger(connection, project)
        ids = [cid for cid, row in lock_bundles(connection, project, sizes).items() if row.size == sizes[cid]]
        _remove(connection, project, ids, "prune")
    return ids


def forget_bundles(database: Database, project: int, ids: Collection[str]) -> None:
    """From the commit on, writers discard whatever comes for these ids."""
    values = {"project": project, "ids": list(ids)}
    with database.connection() as connection:
        lock_ledger(connection, project)
        query = "SELECT id FROM crumbs.bundles WHERE project = %(project)s AND id = ANY(%(ids)b::text[])"
        stored = {cid for (cid,) in connection.execute(query, values)}
        query = f"SELECT bundle FROM crumbs.removed WHERE {_NAMED} AND op = 'forget'"
        new = set(ids) - {cid for (cid,) in connection.execute(query, values)}
        if new - stored:  # there is no row to lock, and a writer may be about to make one
            connection.execute("LOCK TABLE crumbs.bundles IN EXCLUSIVE MODE")
        connection.execute(f"DELETE FROM crumbs.excerpts WHERE {_NAMED}", values)
        _remove(connection, project, sorted(new | stored), "forget")


def _remove(connection: Connection[Any], project: int, ids: list[str], op: str) -> None:
    values = {"project": project, "ids": ids, "op": op}
    excerpts = [cid for (cid,) in connection.execute(_DELETE_OWN_EXCERPTS, values)]
    connection.execute(f"DELETE FROM crumbs.receipts WHERE {_NAMED}", values)
    connection.execute(_DELETE_UNUSED_RECEIPTS, values | {"ids": excerpts})
    connection.execute(_MARK, values)
    states = {cid: (row.events, row.head) for cid, row in delete_bundles(connection, project, ids).items()}
    records = [(project, op, cid, *states.get(cid, (0, ""))) for cid in ids]
    copy_rows(connection, "unsealed", "project int4, op text, bundle text, events int8, head text", records)
