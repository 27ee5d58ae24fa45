"""Statements on connections that `sqlite3.connect` makes, with the rows that they read and change."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch
from crumbs_recorder._app.origin import follow_thread_pools
from crumbs_recorder._integrations._subclasses import beneath
from crumbs_recorder._integrations.sqlite3.classes import Connection
from crumbs_recorder._integrations.sqlite3.statements import Statements

_FACTORY_ARGUMENT = 5


def install(sqlite3: Any) -> None:
    follow_thread_pools()

    @patch(sqlite3, "connect")
    def connect(original: Any, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            if len(args) > _FACTORY_ARGUMENT:
                factory = beneath(args[_FACTORY_ARGUMENT], Connection)
                args = (*args[:_FACTORY_ARGUMENT], factory, *args[_FACTORY_ARGUMENT + 1 :])
            else:
                kwargs["factory"] = beneath(kwargs.get("factory", sqlite3.Connection), Connection)
        connection = original(*args, **kwargs)
        with guarded:
            if isinstance(connection, Connection):
                connection._crumbs = Statements(str(args[0] if args else kwargs["database"]))
        return connection

    sqlite3.dbapi2.connect = sqlite3.connect
