"""What the recorder knows of one connection: its database, how it resolves names, and its transaction."""

from __future__ import annotations

import re
from threading import RLock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from crumbs_recorder._databases.parameters import Read
from crumbs_recorder._databases.postgres import catalog
from crumbs_recorder._databases.postgres.reads import Reading
from crumbs_recorder._databases.queries import Transaction
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_event_id
from crumbs_recorder._shared.sql import WRITES, StatementShape

_SCOPE = """
SELECT json_build_array(
  extract(epoch FROM pg_postmaster_start_time()), current_setting('port'), oid::bigint,
  current_user, current_schemas(true)::text
)::text FROM pg_database WHERE datname = current_database()
"""
_BEGINNINGS = ("BEGIN", "START", "SAVEPOINT", "RELEASE", "SHOW")
_ENDS = ("COMMIT", "END", "ROLLBACK", "ABORT")
_SCRIPT_OR_SETTING = re.compile(r";\s*\S|set_config", re.IGNORECASE)
_DEFINITION = re.compile(r"\b(?:CREATE|ALTER|DROP)\s", re.IGNORECASE)

_sessions: WeakKeyDictionary[Any, PgSession] = WeakKeyDictionary()


class NameScope(NamedTuple):
    """Sessions with equal scopes mean the same table by the same name."""

    database: str
    role: str
    search_path: str


class PgSession:
    """One connection."""

    def __init__(self) -> None:
        self.transaction = Transaction("postgresql")
        self.database: str | None = None
        """The database's identity, once the server has told it."""
        self.calls: WeakValueDictionary[int, Any] = WeakValueDictionary()
        """The statements that are under way, by their `id`."""
        self.lock = RLock()  # not a native one: a driver may switch greenlets while it is held
        """For a driver that has no lock of its own to keep other threads out of the recorder's savepoint."""
        self._id = new_event_id()
        self._scope: NameScope | None = None
        self._changed_scope = self._changed_catalog = False

    def scope(self, endpoint: str) -> Reading[NameScope]:
        """Return the present scope, which the server is asked for only after it may have changed."""
        scope = self._scope
        if scope is None:
            started, port, oid, role, search_path = real.json_loads((yield Read(_SCOPE)))
            if self.database is None:
                # The port tells a server from one that was started on a copy of its files.
                cluster = yield from catalog.cluster_id((endpoint, started))
                self.database = f"{cluster}:{port}/{oid}" if cluster else endpoint
            self.transaction.database = self.database
            if "pg_temp_" in search_path:
                search_path += self._id
            scope = self._scope = NameScope(self.database, role, search_path)
        return scope

    def schema_of(self, table: catalog.PgTable) -> str:
        """Name a table's schema. The server gives a temporary one to later sessions too, so it is made unique."""
        return f"pg_temp_{self._id}" if table.schema.startswith("pg_temp_") else table.schema

    def follow(self, statement: str, shape: StatementShape, in_transaction: bool) -> None:
        """Forget what a statement that has run, or the end of its transaction, may have changed."""
        if _may_change_scope(statement, shape):
            self._changed_scope = True
            self._changed_catalog |= bool(_DEFINITION.search(statement))
        elif in_transaction and shape.operation not in _ENDS:
            return
        if self._changed_scope:
            self._scope = None
        if self._changed_catalog:
            catalog.forget()
        if not in_transaction:
            self._changed_scope = self._changed_catalog = False


def session_of(connection: Any) -> PgSession:
    """Return the session of a driver's connection."""
    return _sessions.get(connection) or _sessions.setdefault(connection, PgSession())


@guarded
def closed(connection: Any, reason: str = "the connection was closed without a commit") -> None:
    """Take note that a connection has been closed or reset."""
    if connection in _sessions:
        _sessions.pop(connection).transaction.abandon(reason)


def _may_change_scope(statement: str, shape: StatementShape) -> bool:
    if _SCRIPT_OR_SETTING.search(statement):
        return True
    if shape.operation == "SELECT":
        return shape.table is None and "(" in statement  # it calls a function, which may choose a tenant's schema
    return shape.operation not in (*WRITES, *_BEGINNINGS, *_ENDS, "COPY")
