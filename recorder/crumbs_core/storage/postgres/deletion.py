"""Deletes bundles from the tables that a writer fills."""

from collections.abc import Collection
from typing import Any

from psycopg import Connection

from crumbs_core.storage.postgres.rows import BundleRow, lock_bundles
from crumbs_core.storage.postgres.tallies import Tallies


def delete_bundles(connection: Connection[Any], project: int, ids: Collection[str]) -> dict[str, BundleRow]:
    """Delete bundles in the caller's transaction, and return the rows that they had.

    It holds counts that writers need, so call it once in a transaction, after locking any other bundles.
    """
    rows = lock_bundles(connection, project, ids)
    if not rows:
        return rows
    numbers = [row.number for row in rows.values()]
    for table in ("chunks", "keys", "entries", "starts", "attachments"):
        connection.execute(f"DELETE FROM crumbs.{table} WHERE bundle = ANY(%b::bigint[])", (numbers,))
    connection.execute("DELETE FROM crumbs.bundles WHERE number = ANY(%b::bigint[])", (numbers,))
    tallies = Tallies(project)
    for row in rows.values():
        tallies.add(row.counted_under, row.status, row.started, -1)
    tallies.save(connection)
    tallies.drop_empty(connection)
    return rows
