"""psycopg2. Its classes are written in C, so the application gets subclasses."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch
from crumbs_recorder._app.origin import follow_thread_pools
from crumbs_recorder._integrations._postgres.calls import Call, Outcome, Server, closed
from crumbs_recorder._integrations._postgres.reads import MARK, Read, drive, fence
from crumbs_recorder._integrations._subclasses import beneath

extensions: Any = import_module("psycopg2.extensions")
sql: Any = import_module("psycopg2.sql")
_Cursor: Any = extensions.cursor
_Connection: Any = extensions.connection
_IDLE, _IN_TRANSACTION, _ABORTED = 0, 2, 3


def install(psycopg2: Any) -> None:
    follow_thread_pools()

    @patch(psycopg2, "_connect")
    def connect(original: Any, dsn: Any, connection_factory: Any = None, **kwargs: Any) -> Any:
        if not any(kwargs.values()):  # an asynchronous connection's statements end after the call
            connection_factory = guarded(beneath)(connection_factory or _Connection, Connection) or connection_factory
        return original(dsn, connection_factory=connection_factory, **kwargs)


class Cursor(_Cursor):  # type: ignore[misc]
    __module__ = "psycopg2.extensions"

    def execute(self, query: Any, vars: Any = None) -> Any:
        return _run(self, _begin(self, query, vars), super().execute, query, vars)

    def executemany(self, query: Any, vars_list: Any) -> Any:
        call = _begin(self, query, None, "%")
        return _run(self, call, super().executemany, query, call.for_each(vars_list) if call else vars_list)

    def copy_expert(self, sql: Any, file: Any, size: int = 8192) -> Any:
        return _run(self, _begin(self, sql, None), super().copy_expert, sql, file, size)


class Connection(_Connection):  # type: ignore[misc]
    __module__ = "psycopg2.extensions"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._crumbs_turn = threading.RLock()
        """Keeps other threads' statements out of the recorder's savepoint."""
        super().__init__(*args, **kwargs)

    def cursor(self, name: Any = None, cursor_factory: Any = None, *args: Any, **kwargs: Any) -> Any:
        factory = cursor_factory or self.cursor_factory or _Cursor
        return super().cursor(name, guarded(beneath)(factory, Cursor) or factory, *args, **kwargs)

    def commit(self) -> None:
        self._crumbs_end("COMMIT", super().commit)

    def rollback(self) -> None:
        self._crumbs_end("ROLLBACK", super().rollback)

    def close(self) -> None:
        super().close()
        closed(self)

    def _crumbs_end(self, operation: str, method: Callable[[], None]) -> None:
        with self._crumbs_turn:
            aborted = _status(self) == _ABORTED
            call = guarded(Call)(self, operation) if self.status == extensions.STATUS_BEGIN else None
            try:
                method()
            except BaseException as error:
                if call:
                    call.fail(error, _in_transaction(self))
                raise
            if call:
                call.finish(Outcome(False, rolled_back=aborted))


@guarded
def _begin(cursor: Any, statement: Any, params: Any, style: str = "") -> Call | None:
    connection = cursor.connection
    if connection.closed and not isinstance(statement, str):
        return None
    if isinstance(statement, sql.Composable):
        statement = statement.as_string(connection)
    elif isinstance(statement, bytes):
        statement = statement.decode(extensions.encodings[connection.encoding], "replace")
    if not isinstance(statement, str):
        return None
    server = None if connection.closed or cursor.name else Server(connection.dsn, connection.server_version // 10_000)
    return Call(connection, statement, params, server, style or "%" * (params is not None))


def _run(cursor: Any, call: Call | None, method: Callable[..., Any], *args: Any) -> Any:
    connection = cursor.connection
    with connection._crumbs_turn:
        if call is None:
            return method(*args)
        run = functools.partial(_read, connection)
        try:
            drive(call.before(), run)
            result = method(*args)
        except BaseException as error:
            call.fail(error, _in_transaction(connection))
            raise
        drive(call.after(lambda: _outcome(cursor)), run)
        return result


def _outcome(cursor: Any) -> Outcome:
    if cursor.name:
        return Outcome(_in_transaction(cursor.connection))
    outcome = Outcome(
        _in_transaction(cursor.connection), cursor.rowcount, rolled_back=cursor.statusmessage == "ROLLBACK"
    )
    if cursor.description is None:
        return outcome
    labels = [column[0] for column in cursor.description]
    return outcome._replace(labels=labels, first_rows=functools.partial(_first_rows, cursor))


def _first_rows(cursor: Any, limit: int) -> Any:
    if not cursor.rowcount:
        return []
    factory, cursor.row_factory = cursor.row_factory, None
    try:
        return _Cursor.fetchmany(cursor, limit)
    finally:
        cursor.row_factory = factory
        _Cursor.scroll(cursor, 0, "absolute")


def _read(connection: Any, read: Read) -> Any:
    if _status(connection) not in (_IDLE, _IN_TRANSACTION):
        raise ConnectionError
    with _Cursor(connection) as cursor:
        statement = cursor.mogrify(*read.with_percents()) if MARK in read.sql else read.sql
        if _status(connection) == _IDLE:
            cursor.execute("SELECT")  # lets the driver begin a transaction, if it is going to
        opening, closing = fence(_status(connection) == _IN_TRANSACTION)
        try:
            cursor.execute(opening)
            cursor.execute(statement)
            return cursor.fetchone()[0]
        finally:
            cursor.execute(closing)


def _status(connection: Any) -> int | None:
    return None if connection.closed else int(connection.get_transaction_status())


def _in_transaction(connection: Any) -> bool:
    return _status(connection) in (_IN_TRANSACTION, _ABORTED)
