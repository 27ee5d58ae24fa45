"""Notes what the application registers on a connection, since that decides which reads it would notice."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from crumbs_recorder._integrations.sqlite3.statements import StatementRunner


def _note_function(statements: StatementRunner, connection: Any, name: str, *args: Any, **kwargs: Any) -> None:
    statements.callbacks.functions.add(str.lower(name))
    statements.catalog.forget()


def _note_collation(statements: StatementRunner, connection: Any, name: str, *args: Any) -> None:
    statements.callbacks.collations.add(str.lower(name))
    statements.catalog.forget()


def _note_extensions(statements: StatementRunner, connection: Any, enable: bool) -> None:
    statements.callbacks.extensions |= bool(enable)
    statements.catalog.forget()


def _note_authorizer(statements: StatementRunner, connection: Any, authorizer_callback: Any) -> None:
    # Before Python 3.11, None does not remove the authorizer but denies everything.
    statements.callbacks.authorizer = authorizer_callback is not None or sys.version_info[:2] < (3, 11)


def _note_progress_handler(statements: StatementRunner, connection: Any, progress_handler: Any, n: int) -> None:
    statements.callbacks.progress_handler = progress_handler is not None


def _note_new_database(statements: StatementRunner, connection: Any, data: Any, name: str = "main") -> None:
    statements.catalog.attach(name.lower(), "file:?vfs=memdb")
    statements.name_database(connection)


ON_CALL: dict[str, Callable[..., None]] = {
    "create_function": _note_function,
    "create_aggregate": _note_function,
    "create_window_function": _note_function,
    "create_collation": _note_collation,
    "enable_load_extension": _note_extensions,
    "set_authorizer": _note_authorizer,
    "set_progress_handler": _note_progress_handler,
    "deserialize": _note_new_database,
}
"""For methods of the connection, a function that is given the same arguments after each successful call."""
