"""Statements on the connections of `sqlite3`, with the rows that they read and change."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.origin import follow_thread_pools
from crumbs_recorder._integrations._subclasses import beneath
from crumbs_recorder._integrations.sqlite3.caller import call_as_application
from crumbs_recorder._integrations.sqlite3.classes import Connection, Cursor

_FACTORY_ARGUMENT = 5


def install(sqlite3: Any) -> None:
    follow_thread_pools()
    sqlite3.connect = sqlite3.dbapi2.connect = _Connect(sqlite3.connect)
    # Once the application has had the module, it may hold connections that would fail `isinstance` with our classes.
    if getattr(sqlite3.__spec__, "_initializing", False):
        for module in (sqlite3, sqlite3.dbapi2):
            module.Connection, module.Cursor = Connection, Cursor


class _Connect:
    """Stands in for `sqlite3.connect`. Unlike a function, it does not become a method when a class holds it."""

    def __init__(self, original: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original)
        self.__module__ = "sqlite3"
        self._original = original

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            if len(args) > _FACTORY_ARGUMENT:
                factory = beneath(args[_FACTORY_ARGUMENT], Connection)
                args = (*args[:_FACTORY_ARGUMENT], factory, *args[_FACTORY_ARGUMENT + 1 :])
            else:
                kwargs["factory"] = beneath(kwargs.get("factory", Connection), Connection)
        return call_as_application(self._original, *args, **kwargs)

    def __reduce__(self) -> str:
        return "connect"

    def __repr__(self) -> str:
        return repr(self._original)
