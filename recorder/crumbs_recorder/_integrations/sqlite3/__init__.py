"""Statements on the connections of `sqlite3`, with the rows that they read and change."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._databases.origin import follow_thread_pools
from crumbs_recorder._integrations._subclasses import insert_base
from crumbs_recorder._integrations.sqlite3.caller import call_driver
from crumbs_recorder._integrations.sqlite3.classes import Connection, Cursor
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch

_FACTORY_ARGUMENT = 5


def install(sqlite3: Any) -> None:
    follow_thread_pools()

    @patch(sqlite3, "connect")
    def connect(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            if len(args) > _FACTORY_ARGUMENT:
                factory = insert_base(args[_FACTORY_ARGUMENT], Connection)
                args = (*args[:_FACTORY_ARGUMENT], factory, *args[_FACTORY_ARGUMENT + 1 :])
            else:
                kwargs["factory"] = insert_base(kwargs.get("factory", Connection), Connection)
        return call_driver(len(args) > 1, original, *args, **kwargs)

    sqlite3.dbapi2.connect = sqlite3.connect
    # Once the application has had the module, it may hold connections that would fail `isinstance` with our classes.
    if getattr(sqlite3.__spec__, "_initializing", False):
        for module in (sqlite3, sqlite3.dbapi2):
            module.Connection, module.Cursor = Connection, Cursor
