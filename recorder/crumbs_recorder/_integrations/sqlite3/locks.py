"""Takes the write lock that the application's statement is about to take.

A transaction that has only read cannot wait for the write lock: SQLite fails it at once, to rule out a deadlock. So in
a transaction the recorder reads only under the write lock, which also keeps other writers away from the rows.
"""

from __future__ import annotations

from _sqlite3 import OperationalError

from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._integrations.sqlite3.reader import HiddenReader
from crumbs_recorder._integrations.sqlite3.schema import SchemaCache
from crumbs_recorder._shared.sql import quote_name


def take_write_lock(reader: HiddenReader, catalog: SchemaCache, schema: str) -> None:
    """Lock this database and no other, waiting as the application would. Nothing is written or counted."""
    only_one = all(database.private or name == schema for name, database in catalog.databases.items())
    if not only_one and reader.value(f"PRAGMA {quote_name(schema)}.auto_vacuum"):
        raise NoImages("the database cannot be locked apart from those attached to it")
    reader.wait_for_locks(True)
    try:
        if only_one:
            _begin_again(reader)
        else:  # without auto-vacuum, this does nothing but take the lock
            reader.rows(f"PRAGMA {quote_name(schema)}.incremental_vacuum")
    finally:
        reader.wait_for_locks(False)


def _begin_again(reader: HiddenReader) -> None:
    """BEGIN IMMEDIATE takes its locks before it finds that a transaction is open, and that transaction keeps them."""
    try:
        reader.rows("BEGIN IMMEDIATE")
    except OperationalError as error:
        if "within a transaction" not in str(error):
            raise
    else:  # another thread had just ended the transaction
        reader.rows("ROLLBACK")
        raise NoImages("another thread was using the connection")
