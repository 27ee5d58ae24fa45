"""PyMySQL, also where it stands in for MySQLdb."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._databases.mysql.drivers import Driver
from crumbs_recorder._databases.mysql.methods import Methods
from crumbs_recorder._databases.mysql.sessions import open_session
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported


class _PyMySql(Driver):
    def __init__(self, pymysql: Any) -> None:
        self.error, self._connection = pymysql.MySQLError, pymysql.connections.Connection

    def connect(self, options: dict[str, Any]) -> Any:
        return self._connection(**options)


def install(pymysql: Any) -> None:
    driver, connection, cursors = _PyMySql(pymysql), pymysql.connections.Connection, pymysql.cursors
    methods = Methods(driver)
    methods.patch_cursors(cursors.Cursor, cursors.SSCursor)
    methods.patch_connection(connection)
    methods.patch_query(connection)

    @patch(connection, "__init__")
    def remember(original: Any, connection: Any, /, *args: Any, **kwargs: Any) -> None:
        # The application may bring a socket of its own, or ask a person for the password.
        if not (args or kwargs.get("defer_connect") or kwargs.get("auth_plugin_map")):
            guarded(open_session)(driver, connection, kwargs)
        original(connection, *args, **kwargs)

    def patch_copy(copy: Any) -> None:
        """After `install_as_MySQLdb`, an import under that name runs the module once more."""
        if copy is not cursors and copy.__file__ == cursors.__file__:
            methods.patch_cursors(copy.Cursor, copy.SSCursor)

    when_imported("MySQLdb.cursors", patch_copy)
