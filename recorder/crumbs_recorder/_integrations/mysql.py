"""mysql-connector-python: in Python, with its C extension, and for asyncio."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._databases.mysql.drivers import FOUND_ROWS, Address, Driver, Result, labels, text
from crumbs_recorder._databases.mysql.methods import Methods
from crumbs_recorder._patching.hooks import when_imported


class _Connector(Driver):
    def connection(self, cursor: Any) -> Any:
        try:
            return cursor._connection.is_connected.__self__  # the cursor may hold only a weak proxy
        except (AttributeError, ReferenceError):
            return None

    def address(self, connection: Any, options: dict[str, Any]) -> Address:
        return Address(text(connection._unix_socket or connection._host), connection._port, text(connection._database))

    def autocommits(self, connection: Any) -> bool:
        return bool(connection._autocommit) and not connection.in_transaction

    def in_transaction(self, connection: Any) -> bool:
        return bool(connection.in_transaction)

    def counts_matched_rows(self, connection: Any) -> bool:
        return bool(connection._client_flags & FOUND_ROWS)

    def result(self, cursor: Any) -> Result:
        return Result(cursor.rowcount, labels=labels(cursor))


def install(mysql: Any) -> None:
    methods = Methods(_Connector())
    for name in ("cursor", "cursor_cext", "aio.cursor"):
        when_imported(f"mysql.connector.{name}", functools.partial(_patch_cursors, methods))
    for name, owner in (("connection", ""), ("connection_cext", "C"), ("aio.connection", "")):
        when_imported(
            f"mysql.connector.{name}", functools.partial(_patch_connection, methods, f"{owner}MySQLConnection")
        )


def _patch_cursors(methods: Methods, module: Any) -> None:
    classes = (value for name, value in vars(module).items() if "Cursor" in name and isinstance(value, type))
    methods.patch_cursors(*(owner for owner in classes if owner.__module__ == module.__name__))


def _patch_connection(methods: Methods, name: str, module: Any) -> None:
    methods.patch_connection(getattr(module, name))
