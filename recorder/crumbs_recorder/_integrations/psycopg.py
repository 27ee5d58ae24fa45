"""psycopg 3, sync and async."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from crumbs_recorder._databases.origin import follow_thread_pools
from crumbs_recorder._databases.parameters import Read
from crumbs_recorder._databases.postgres.calls import Outcome, PgStatement, Server
from crumbs_recorder._databases.postgres.reads import drive, drive_async, fence
from crumbs_recorder._databases.postgres.sessions import closed
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real
from crumbs_recorder._shared.endpoints import endpoint

_psycopg: Any = real.modules.get("psycopg")
_IDLE, _IN_TRANSACTION, _ABORTED = 0, 2, 3
_TUPLES_OK, _FATAL_ERROR = 2, 7
_CONTROL = ("COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE")
_copies: dict[int, PgStatement | None] = {}
"""The COPY that is in progress, by the id of its cursor."""

Waiting = Generator[Any, Any, Any]
"""psycopg's own unit of I/O, which both kinds of connection can wait for."""


def install(psycopg: Any) -> None:
    follow_thread_pools()
    for name in ("execute", "executemany"):
        patch(psycopg.Cursor, name)(functools.partial(_execute, name == "executemany"))
        patch(psycopg.AsyncCursor, name)(functools.partial(_execute_async, name == "executemany"))
    for connection in (psycopg.Connection, psycopg.AsyncConnection):
        patch(connection, "_exec_command")(_command)
    for cursor in (psycopg.ServerCursor, psycopg.AsyncServerCursor):
        patch(cursor, "_declare_gen")(_declare)
    patch(psycopg.Cursor, "copy")(_copy)
    patch(psycopg.AsyncCursor, "copy")(_copy_async)
    for copy in (psycopg.Copy, psycopg.AsyncCopy):
        patch(copy, "write_row")(_write_row)
    patch(psycopg.Cursor, "stream")(_stream)
    patch(psycopg.AsyncCursor, "stream")(_stream_async)
    patch(psycopg.Connection, "close")(_close)
    patch(psycopg.AsyncConnection, "close")(_close_async)


def _execute(many: bool, original: Any, cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
    call, args = _begin(cursor, many, args, kwargs) or (None, args)
    if call is None:
        return original(cursor, *args, **kwargs)
    run = functools.partial(_wait_for, cursor)
    try:
        drive(call.before(_will_be_in_transaction(cursor.connection)), run)
        result = original(cursor, *args, **kwargs)
    except BaseException as error:
        call.fail(error, _in_transaction(cursor.connection))
        raise
    drive(call.after(_outcome(cursor)), run)
    return result


async def _execute_async(many: bool, original: Any, cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
    call, args = _begin(cursor, many, args, kwargs) or (None, args)
    if call is None:
        return await original(cursor, *args, **kwargs)
    run = functools.partial(_await, cursor)
    try:
        await drive_async(call.before(_will_be_in_transaction(cursor.connection)), run)
        result = await original(cursor, *args, **kwargs)
    except BaseException as error:
        call.fail(error, _in_transaction(cursor.connection))
        raise
    await drive_async(call.after(_outcome(cursor)), run)
    return result


@contextmanager
def _copy(original: Any, cursor: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
    with _transfer(cursor, args, kwargs, counted=True) as call:
        if call:
            drive(call.before(False), functools.partial(_wait_for, cursor))
        with original(cursor, *args, **kwargs) as copy:
            _copies[id(cursor)] = call
            yield copy


@asynccontextmanager
async def _copy_async(original: Any, cursor: Any, /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
    with _transfer(cursor, args, kwargs, counted=True) as call:
        if call:
            await drive_async(call.before(False), functools.partial(_await, cursor))
        async with original(cursor, *args, **kwargs) as copy:
            _copies[id(cursor)] = call
            yield copy


def _write_row(original: Any, copy: Any, row: Any) -> Any:
    if call := _copies.get(id(copy.cursor)):
        call.add_copied(row)
    return original(copy, row)


def _stream(original: Any, cursor: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
    with _transfer(cursor, args, kwargs, counted=False):
        yield from original(cursor, *args, **kwargs)


async def _stream_async(original: Any, cursor: Any, /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
    with _transfer(cursor, args, kwargs, counted=False):
        rows = original(cursor, *args, **kwargs)
        try:
            async for row in rows:
                yield row
        finally:
            await rows.aclose()


@contextmanager
def _transfer(cursor: Any, args: Any, kwargs: dict[str, Any], counted: bool) -> Iterator[PgStatement | None]:
    """Record a statement whose errors come while the application sends or takes its rows."""
    call, _ = _begin(cursor, False, args, kwargs) or (None, args)
    if call and not counted:
        call.forbid_reads("its rows are streamed")
    try:
        yield call
    except BaseException as error:
        if call and isinstance(error, GeneratorExit):  # the application wanted no more rows
            call.finish(Outcome(_in_transaction(cursor.connection)))
        elif call:
            call.fail(error, _in_transaction(cursor.connection))
        raise
    finally:
        _copies.pop(id(cursor), None)
    if call:
        call.finish(Outcome(_in_transaction(cursor.connection), cursor.rowcount if counted else None))


@guarded
def _begin(cursor: Any, many: bool, args: Any, kwargs: dict[str, Any]) -> tuple[PgStatement, Any] | None:
    """The call, and the positional arguments to pass on."""
    connection = cursor.connection
    statement = _text(connection, args[0] if args else kwargs.get("query", kwargs.get("statement")))
    params = args[1] if len(args) > 1 else kwargs.get("params_seq" if many else "params")
    if statement is None:
        return None
    style = ""
    if params is not None:
        style = "$" if "Raw" in cursor._query_cls.__name__ else "%"
    call = PgStatement(connection, _server(connection), statement, None if many else params, style)
    if connection._pipeline:
        call.forbid_reads("the statement is part of a pipeline")
    if many:
        sets = call.for_each(params)
        args = (args[0], sets, *args[2:]) if len(args) > 1 else args
    return call, args


def _server(connection: Any) -> Server | None:
    if connection.closed:
        return None
    pgconn = connection.pgconn
    host, port, name = (part.decode("utf-8", "replace") for part in (pgconn.host, pgconn.port, pgconn.db))
    return Server(endpoint("postgresql", host, port, name), pgconn.server_version // 10_000)


def _text(connection: Any, statement: Any) -> str | None:
    """None for what psycopg will refuse."""
    if isinstance(statement, bytes):
        return statement.decode("utf-8" if connection.closed else connection.info.encoding, "replace")
    if isinstance(statement, str):
        return statement
    try:
        sql = _psycopg.sql
        composed = isinstance(statement, sql.Composable)
        return str(statement.as_string(connection) if composed else sql.as_string(statement))
    except Exception:
        return None


def _outcome(cursor: Any) -> Callable[[], Outcome]:
    def get() -> Outcome:
        connection, result = cursor.connection, cursor.pgresult
        if connection._pipeline:
            return Outcome(_in_transaction(connection), status="unknown")
        outcome = Outcome(_in_transaction(connection), cursor.rowcount, rolled_back=cursor.statusmessage == "ROLLBACK")
        if not result or result.status != _TUPLES_OK:
            return outcome
        if len(cursor._results) > 1:  # an `executemany` that keeps a result for each set
            return outcome._replace(row_count=sum(each.ntuples for each in cursor._results))
        return outcome._replace(
            labels=[result.fname(place).decode(connection.info.encoding) for place in range(result.nfields)],
            first_rows=lambda limit: cursor._tx.load_rows(0, min(limit, result.ntuples), tuple),
        )

    return get


def _in_transaction(connection: Any) -> bool:
    if connection._pipeline:  # the server's state lags behind
        return bool(connection._num_transactions or not connection.autocommit)
    return connection.pgconn.transaction_status in (_IN_TRANSACTION, _ABORTED)


def _will_be_in_transaction(connection: Any) -> bool:
    return _in_transaction(connection) or not connection.autocommit


def _wait_for(cursor: Any, read: Read) -> Any:
    with cursor.connection.lock:
        return cursor.connection.wait(_read(cursor, read))


async def _await(cursor: Any, read: Read) -> Any:
    async with cursor.connection.lock:
        return await cursor.connection.wait(_read(cursor, read))


def _read(cursor: Any, read: Read) -> Waiting:
    """Bypasses the cursor, which would drop the application's prepared statements at each ROLLBACK."""
    pgconn, errors = cursor.connection.pgconn, _psycopg.errors
    if pgconn.transaction_status not in (_IDLE, _IN_TRANSACTION):
        raise errors.InFailedSqlTransaction
    query = _psycopg._queries.PostgresClientQuery(_psycopg.adapt.Transformer(cursor))
    query.convert(*read.with_percents())
    opening, closing = fence(pgconn.transaction_status == _IN_TRANSACTION)
    results: list[Any] = []
    for message in (opening.encode(), query.query, closing.encode()):
        pgconn.send_query(message)
        results.append((yield from _psycopg.generators.execute(pgconn))[-1])
    encoding = cursor.connection.info.encoding
    if results[1].status == _FATAL_ERROR:
        raise errors.error_from_result(results[1], encoding=encoding)
    value = results[1].get_value(0, 0)
    return value and bytes(value).decode(encoding)


def _declare(original: Any, cursor: Any, statement: Any, params: Any = None, *args: Any, **kwargs: Any) -> Waiting:
    """Record the statement of a server-side cursor, whose rows come later, if the application asks."""
    connection = cursor.connection
    call, _ = _begin(cursor, False, (statement, params), {}) or (None, None)
    if call:
        call.forbid_reads("the statement belongs to a server-side cursor")
    outcome = Outcome(_will_be_in_transaction(connection))
    return _waiting(connection, call, original(cursor, statement, params, *args, **kwargs), outcome)


def _command(original: Any, connection: Any, command: Any, *args: Any, **kwargs: Any) -> Waiting:
    """What `commit`, `rollback` and `transaction` send."""
    call, outcome = None, Outcome(False)
    with guarded:
        text = _text(connection, command)
        if text and text.startswith(_CONTROL):
            aborted = connection.pgconn.transaction_status == _ABORTED
            outcome = Outcome(text.startswith(("SAVEPOINT", "RELEASE", "ROLLBACK TO")), rolled_back=aborted)
            call = PgStatement(connection, _server(connection), text)
    return _waiting(connection, call, original(connection, command, *args, **kwargs), outcome)


def _waiting(connection: Any, call: PgStatement | None, work: Waiting, outcome: Outcome) -> Waiting:
    try:
        result = yield from work
    except BaseException as error:
        if call:
            call.fail(error, _in_transaction(connection))
        raise
    if call:
        call.finish(outcome)
    return result


def _close(original: Any, connection: Any) -> None:
    original(connection)
    if connection.closed:  # else it has gone back to its pool
        closed(connection)


async def _close_async(original: Any, connection: Any) -> None:
    await original(connection)
    if connection.closed:
        closed(connection)
