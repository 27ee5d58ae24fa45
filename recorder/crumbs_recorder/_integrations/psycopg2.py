"""psycopg2. Its classes are patched in place, so that the application gets the very types that it asks for."""

from __future__ import annotations

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

from crumbs_recorder._databases.origin import follow_thread_pools
from crumbs_recorder._databases.parameters import PARAMETER_MARK, Read
from crumbs_recorder._databases.postgres.calls import Outcome, PgStatement, Server
from crumbs_recorder._databases.postgres.reads import drive, fence
from crumbs_recorder._databases.postgres.sessions import closed, session_of
from crumbs_recorder._patching.builtin_types import patch_builtin
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.endpoints import endpoint
from crumbs_recorder._shared.sql import quote_name

extensions: Any = import_module("psycopg2.extensions")
sql: Any = import_module("psycopg2.sql")
_Cursor: Any = extensions.cursor
_Connection: Any = extensions.connection
_execute, _rollback = _Cursor.execute, _Connection.rollback
_IDLE, _IN_TRANSACTION, _ABORTED = 0, 2, 3
_WRITE_LOCKS = "SELECT count(*)::text FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'RowExclusiveLock'"

Describe = Callable[..., "tuple[Any, Any]"]
"""Takes the arguments of a cursor's method, and returns the statement and its parameters."""


def install(psycopg2: Any) -> None:
    follow_thread_pools()
    methods: dict[str, Describe] = {
        "execute": _describe_execute,
        "executemany": lambda query, vars_list: (query, vars_list),
        "callproc": _describe_callproc,
        "copy_expert": lambda sql, *args, **kwargs: (sql, None),
        "copy_from": _describe_copy_from,
        "copy_to": _describe_copy_to,
    }
    for name, describe in methods.items():
        patch_builtin(_Cursor, name, functools.partial(_run, describe, name == "executemany"))
    patch_builtin(_Connection, "commit", functools.partial(_end, "COMMIT"))
    patch_builtin(_Connection, "rollback", functools.partial(_end, "ROLLBACK"))
    patch_builtin(_Connection, "close", functools.partial(_leave, "the connection was closed without a commit"))
    patch_builtin(_Connection, "reset", functools.partial(_leave, "the connection was reset without a commit"))


def _describe_execute(query: Any, vars: Any = None) -> tuple[Any, Any]:
    return query, vars


def _describe_callproc(name: str, parameters: Any = None, /) -> tuple[str, Any]:
    if isinstance(parameters, dict):
        places = [f"{quote_name(key)} := %({key})s" for key in parameters]
    else:
        places = ["%s"] * len(parameters or ())
    return f"SELECT * FROM {name}({', '.join(places)})", parameters


def _describe_copy_from(
    file: Any, table: str, sep: Any = None, null: Any = None, size: Any = None, columns: Any = None
) -> tuple[str, None]:
    return f"COPY {_copied(table, columns)} FROM STDIN", None


def _describe_copy_to(
    file: Any, table: str, sep: Any = None, null: Any = None, columns: Any = None
) -> tuple[str, None]:
    return f"COPY {_copied(table, columns)} TO STDOUT", None


def _copied(table: str, columns: Any) -> str:
    if columns and isinstance(columns, (list, tuple)):
        return f"{quote_name(table)} ({', '.join(map(quote_name, columns))})"
    return quote_name(table)


def _run(describe: Describe, many: bool, original: Any, cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
    connection = cursor.connection
    if connection is None or connection.async_:  # an asynchronous connection's statements end after the call
        return original(cursor, *args, **kwargs)
    with session_of(connection).lock:
        call, args = _begin(cursor, describe, many, args, kwargs) or (None, args)
        if call is None:
            return original(cursor, *args, **kwargs)
        run, was_open = functools.partial(_read, connection), _in_transaction(connection)
        begun_early = False
        try:
            drive(call.before(was_open or _will_begin(connection)), run)
            begun_early = not was_open and _in_transaction(connection)
            result = original(cursor, *args, **kwargs)
        except BaseException as error:
            if begun_early:
                _undo_early_begin(connection)
            call.fail(error, _in_transaction(connection))
            raise
        drive(call.after(lambda: _outcome(cursor)), run)
        return result


@guarded
def _undo_early_begin(connection: Any) -> None:
    """End the transaction that a read began, if the driver then refused the statement without sending it."""
    if _status(connection) == _IN_TRANSACTION and _read(connection, Read(_WRITE_LOCKS)) == "0":
        _rollback(connection)


@guarded
def _begin(cursor: Any, describe: Describe, many: bool, args: Any, kwargs: Any) -> tuple[PgStatement, Any] | None:
    """Return the call and the positional arguments to pass on, or None for what the driver will refuse."""
    connection = cursor.connection
    try:
        statement, params = describe(*args, **kwargs)
        if isinstance(statement, sql.Composable):
            statement = statement.as_string(connection)
        elif isinstance(statement, bytes):
            statement = statement.decode(extensions.encodings[connection.encoding], "replace")
    except Exception:
        return None
    if not isinstance(statement, str):
        return None
    call = PgStatement(
        connection, _server(connection), statement, None if many else params, "" if params is None else "%"
    )
    if cursor.name:
        call.forbid_reads("the statement belongs to a server-side cursor")
    elif _in_transaction(connection) and _will_begin(connection):
        call.forbid_reads("the driver does not know of the open transaction")
    if many:
        sets = call.for_each(params)
        args = (args[0], sets) if len(args) == 2 else args
    return call, args


def _end(operation: str, original: Any, connection: Any, /, *args: Any, **kwargs: Any) -> Any:
    with session_of(connection).lock:
        call, aborted = None, _status(connection) == _ABORTED
        if connection.status == extensions.STATUS_BEGIN:
            call = guarded(PgStatement)(connection, _server(connection), operation)
        try:
            original(connection, *args, **kwargs)
        except BaseException as error:
            if call:
                call.fail(error, _in_transaction(connection))
            raise
        if call:
            call.finish(Outcome(False, rolled_back=aborted))


def _leave(reason: str, original: Any, connection: Any, /, *args: Any, **kwargs: Any) -> None:
    original(connection, *args, **kwargs)
    closed(connection, reason)


@guarded
def _server(connection: Any) -> Server | None:
    if connection.closed:
        return None
    info = extensions.ConnectionInfo(connection)
    return Server(endpoint("postgresql", info.host or "", info.port, info.dbname), info.server_version // 10_000)


def _outcome(cursor: Any) -> Outcome:
    if cursor.name:
        return Outcome(_in_transaction(cursor.connection))
    rolled_back = cursor.statusmessage == "ROLLBACK"
    outcome = Outcome(
        _in_transaction(cursor.connection), cursor.rowcount, rolled_back=rolled_back, commits_each_set=True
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
        extensions.register_type(extensions.UNICODE, cursor)  # whatever the application has text converted to
        statement = cursor.mogrify(*read.with_percents()) if PARAMETER_MARK in read.sql else read.sql
        if _status(connection) == _IDLE:
            _execute(cursor, "SELECT")  # lets the driver begin a transaction, if it is going to
        opening, closing = fence(_status(connection) == _IN_TRANSACTION)
        try:
            _execute(cursor, opening)
            _execute(cursor, statement)
            return cursor.fetchone()[0]
        finally:
            _execute(cursor, closing)


def _will_begin(connection: Any) -> bool:
    return connection.status == extensions.STATUS_READY and not connection.autocommit


def _status(connection: Any) -> int | None:
    return None if connection.closed else int(_Connection.get_transaction_status(connection))


def _in_transaction(connection: Any) -> bool:
    return _status(connection) in (_IN_TRANSACTION, _ABORTED)
