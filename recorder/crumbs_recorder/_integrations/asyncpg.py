"""asyncpg: the methods of connections and of prepared statements, and so of pools."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from crumbs_recorder._databases.parameters import Read
from crumbs_recorder._databases.postgres.calls import Outcome, PgStatement, Server
from crumbs_recorder._databases.postgres.reads import drive_async, fence
from crumbs_recorder._databases.postgres.sessions import closed
from crumbs_recorder._databases.queries import MAX_PARAMETER_SETS
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real
from crumbs_recorder._shared.endpoints import endpoint
from crumbs_recorder._shared.sql import quote_name

_unclosed: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
"""For a connection whose task was cancelled inside the fence of a read, what closes that fence."""
_copying: WeakSet[Any] = WeakSet()
"""The connections within `copy_records_to_table`, which prepares a statement of its own."""


def install(asyncpg: Any) -> None:
    connection, prepared = asyncpg.Connection, asyncpg.prepared_stmt.PreparedStatement
    replacements: tuple[tuple[Any, str, Callable[..., Any]], ...] = (
        (connection, "execute", _execute_script),
        (connection, "_execute", _execute),
        (connection, "_executemany", _execute_many),
        (connection, "_prepare", _prepare),
        (connection, "_copy_in", _copy),
        (connection, "_copy_out", _copy),
        (connection, "copy_records_to_table", _copy_records),
        (prepared, "_PreparedStatement__bind_execute", _execute_prepared),
        (prepared, "executemany", _execute_prepared_many),
        (asyncpg.cursor.BaseCursor, "_bind", _open_cursor),
        (asyncpg.cursor.BaseCursor, "_bind_exec", _open_cursor),
    )
    for owner, name, replacement in replacements:
        patch(owner, name)(replacement)

    @patch(connection, "_cleanup")
    def cleanup(original: Any, connection: Any) -> None:
        closed(connection)
        original(connection)


async def _execute_script(original: Any, connection: Any, query: Any, *args: Any, **kwargs: Any) -> Any:
    work = functools.partial(original, connection, query, *args, **kwargs)
    if args:  # it goes on to `_execute`
        return await work()
    return await _run(connection, _begin(connection, query), work, lambda tag: (tag, None))


async def _execute(original: Any, connection: Any, query: Any, params: Any, *args: Any, **kwargs: Any) -> Any:
    work = functools.partial(original, connection, query, params, *args, **{**kwargs, "return_status": True})
    result = await _run(connection, _begin(connection, query, params), work, lambda result: (result[1], result[0]))
    return result if kwargs.get("return_status") else result[0]


async def _execute_many(original: Any, connection: Any, query: Any, sets: Any, *args: Any, **kwargs: Any) -> Any:
    call = _begin(connection, query)
    work = functools.partial(original, connection, query, call.for_each(sets) if call else sets, *args, **kwargs)
    return await _run(connection, call, work, lambda rows: (None, rows))


async def _prepare(original: Any, connection: Any, query: Any, *args: Any, **kwargs: Any) -> Any:
    """A statement that cannot be prepared is never run, so its error is recorded here."""
    await _close_fence(connection)
    try:
        return await original(connection, query, *args, **kwargs)
    except Exception as error:
        if connection not in _copying and (call := _begin(connection, query)):
            call.forbid_reads("the statement failed")
            call.fail(error, _in_transaction(connection))
        raise


async def _execute_prepared(original: Any, prepared: Any, params: Any, *args: Any) -> Any:
    work = functools.partial(original, prepared, params, *args)
    call = _begin_prepared(prepared, params)
    return await _run(prepared._connection, call, work, lambda rows: (prepared._last_status, rows))


async def _execute_prepared_many(original: Any, prepared: Any, args: Any, **kwargs: Any) -> Any:
    call = _begin_prepared(prepared, None)
    work = functools.partial(original, prepared, call.for_each(args) if call else args, **kwargs)
    return await _run(prepared._connection, call, work, lambda rows: (None, None))


async def _copy(original: Any, connection: Any, statement: Any, *args: Any, **kwargs: Any) -> Any:
    work = functools.partial(original, connection, statement, *args, **kwargs)
    return await _run(connection, _begin(connection, statement), work, lambda tag: (tag, None))


async def _copy_records(original: Any, connection: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = None
    with guarded:
        names = [kwargs.get("schema_name"), args[0] if args else kwargs["table_name"]]
        table = ".".join(quote_name(name) for name in names if name)
        columns = kwargs.get("columns")
        if columns and isinstance(columns, (list, tuple)):
            table += " ({})".format(", ".join(map(quote_name, columns)))
        call = _begin(connection, f"COPY {table} FROM STDIN (FORMAT binary)")
    _copying.add(connection)
    try:
        work = functools.partial(original, connection, *args, **kwargs)
        return await _run(connection, call, lambda: _keeping_records(call, kwargs, work), lambda tag: (tag, None))
    finally:
        _copying.discard(connection)


def _keeping_records(call: PgStatement | None, kwargs: dict[str, Any], work: Callable[[], Any]) -> Any:
    if call and type(records := kwargs.get("records")) in (list, tuple):
        for record in (records or ())[:MAX_PARAMETER_SETS]:
            call.add_copied(record)
    return work()


async def _open_cursor(original: Any, cursor: Any, *args: Any) -> Any:
    call = _begin(cursor._connection, cursor._query, cursor._args, "the statement belongs to a cursor")
    return await _run(cursor._connection, call, functools.partial(original, cursor, *args), lambda _: (None, None))


@guarded
def _begin(connection: Any, statement: Any, params: Any = None, why_no_reads: str | None = None) -> PgStatement | None:
    if not isinstance(statement, str):
        return None
    address = connection._addr
    host, port = address.rsplit("/.s.PGSQL.", 1) if isinstance(address, str) else address[:2]
    server = Server(endpoint("postgresql", host, port, connection._params.database), connection._server_version.major)
    call = PgStatement(connection, server, statement, params, "$")
    if why_no_reads:
        call.forbid_reads(why_no_reads)
    return call


@guarded
def _begin_prepared(prepared: Any, params: Any) -> PgStatement | None:
    # Any other statement would take the place of one that has no name, unless the driver prepares that again.
    may_read = bool(prepared._state.name or not getattr(prepared._state, "prepared", True))
    reason = None if may_read else "the prepared statement has no name"
    return _begin(prepared._connection, prepared._query, params, reason)


async def _run(
    connection: Any,
    call: PgStatement | None,
    work: Callable[[], Awaitable[Any]],
    unpack: Callable[[Any], tuple[Any, Any]],
) -> Any:
    """`unpack` gets the command's tag and the rows from the result."""
    if call is None:
        return await work()
    run = functools.partial(_read, connection)
    try:
        await _close_fence(connection)
        await drive_async(call.before(_in_transaction(connection)), run)
        result = await work()
    except BaseException as error:
        call.fail(error, _in_transaction(connection))
        raise
    await drive_async(call.after(lambda: _outcome(connection, *unpack(result))), run)
    return result


def _outcome(connection: Any, tag: bytes | str | None, rows: Any) -> Outcome:
    record = real.modules["asyncpg"].Record  # the application's subclass may override its methods
    words = (tag.decode() if isinstance(tag, bytes) else tag or "").split() or [""]
    count = int(words[-1]) if words[-1].isdigit() else None
    outcome = Outcome(_in_transaction(connection), count, rolled_back=words == ["ROLLBACK"])
    if not rows and (rows is None or words[0] != "SELECT"):
        return outcome
    return outcome._replace(
        labels=list(record.keys(rows[0])) if rows else [],
        first_rows=lambda limit: [tuple(record.values(row)) for row in rows[:limit]],
    )


async def _read(connection: Any, read: Read) -> Any:
    """Bypasses the connection's methods, to stay out of its cache of statements and its loggers."""
    sql, values = read.with_dollars()
    protocol = connection._protocol
    with connection._stmt_exclusive_section:
        opening, closing = fence(protocol.is_in_transaction())
        try:
            await protocol.query(opening, None)
            statement = await connection._get_statement(sql, None, use_cache=False)
            return (await protocol.bind_execute(statement, values, "", 0, False, None))[0][0]
        finally:
            await _close_fence(connection, closing)


async def _close_fence(connection: Any, closing: str | None = None) -> None:
    closing = closing or _unclosed.pop(connection, None)
    try:
        if closing:
            with suppress(Exception):
                await connection._protocol.query(closing, None)
    except BaseException:
        _unclosed[connection] = str(closing)
        raise


def _in_transaction(connection: Any) -> bool:
    return not connection.is_closed() and bool(connection.is_in_transaction())
