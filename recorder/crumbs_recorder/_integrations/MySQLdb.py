"""mysqlclient."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._databases.mysql.drivers import Address, Driver, Result, labels, text
from crumbs_recorder._databases.mysql.methods import Methods
from crumbs_recorder._databases.mysql.sessions import open_session
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported

_POSITIONAL = ("host", "user", "password", "database", "port", "unix_socket", "conv", "connect_timeout", "compress")


class _MySqlClient(Driver):
    def __init__(self, error: type[Exception], connections: Any) -> None:
        self.error, self._connections = error, connections

    def address(self, connection: Any, options: dict[str, Any]) -> Address:
        host = options.get("host") or getattr(connection, "host", None)
        if host in (None, "", "localhost"):
            host = options.get("unix_socket")
        database = options.get("database") or options.get("db") or getattr(connection, "database", None)
        return Address(text(host), connection.port, text(database))

    def in_transaction(self, connection: Any) -> None:
        return None

    def result(self, cursor: Any) -> Result:
        rows = None if cursor._result else cursor._rows or ()
        return Result(cursor.rowcount, cursor.lastrowid, cursor.connection.info() or "", labels(cursor), rows)

    def connect(self, options: dict[str, Any]) -> Any:
        return self._connections.Connection(**{**options, "multi_statements": False})


def install(mysqldb: Any) -> None:
    if mysqldb.__name__ == "MySQLdb":  # else another driver stands in for it
        when_imported("MySQLdb.connections", functools.partial(_patch_classes, mysqldb))


def _patch_classes(mysqldb: Any, connections: Any) -> None:
    driver, cursors = _MySqlClient(mysqldb.MySQLError, connections), connections.cursors
    methods = Methods(driver)
    methods.patch_cursors(cursors.BaseCursor, cursors.CursorUseResultMixIn)
    methods.patch_connection(connections.Connection)

    @patch(connections.Connection, "__init__")
    def remember(original: Any, connection: Any, /, *args: Any, **kwargs: Any) -> None:
        with guarded:
            session = open_session(driver, connection, {**dict(zip(_POSITIONAL, args)), **kwargs})
            session.follow(text(kwargs.get("init_command")))
        original(connection, *args, **kwargs)
