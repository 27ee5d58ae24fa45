"""Subclasses of the driver's connection and cursor, so that the application gets real ones and not proxies.

They add no method and no `__dict__`. Their one slot is used through its descriptor, past any `__getattr__` or
`__setattr__` of a further subclass.
"""

from __future__ import annotations

import _sqlite3
import functools
import sys
from collections.abc import Callable
from typing import Any

from crumbs_recorder._app import real
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._integrations._subclasses import beneath
from crumbs_recorder._integrations.sqlite3.caller import call_as_application
from crumbs_recorder._integrations.sqlite3.results import Result
from crumbs_recorder._integrations.sqlite3.statements import Statements

_Cursor = _sqlite3.Cursor
_Connection = _sqlite3.Connection
_next_row = _Cursor.__next__
_TIMED_ROWS = 1000


class Cursor(_Cursor):
    __doc__ = _Cursor.__doc__
    __module__ = "sqlite3"
    __slots__ = ("_crumbs",)

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        _set_result(self, None)
        statements = _statements(_connection_of(self))
        if statements is None or not issubclass(type(sql), str):
            return _Cursor.execute(self, sql, parameters)
        result = statements.execute(self, sql if type(sql) is str else str.__str__(sql), parameters)
        if result:
            _set_result(self, result)
        return self

    def executemany(self, sql: str, seq_of_parameters: Any, /) -> Any:
        _set_result(self, None)
        statements = _statements(_connection_of(self))
        if statements is None or not issubclass(type(sql), str):
            return _Cursor.executemany(self, sql, seq_of_parameters)
        statements.executemany(self, str.__str__(sql), seq_of_parameters)
        return self

    def executescript(self, sql_script: str, /) -> Any:
        _set_result(self, None)
        statements = _statements(_connection_of(self))
        if statements is None or not issubclass(type(sql_script), str):
            return _Cursor.executescript(self, sql_script)
        statements.executescript(self, str.__str__(sql_script))
        return self

    def fetchone(self) -> Any:
        rows = _fetch(self, 1, _Cursor.fetchmany, 1)  # a row factory may return None
        return rows[0] if rows else None

    def fetchmany(self, *args: Any, **kwargs: Any) -> list[Any]:
        size = args[0] if args else kwargs.get("size", self.arraysize)
        return _fetch(self, size if type(size) is int else 0, _Cursor.fetchmany, *args, **kwargs)

    def fetchall(self) -> list[Any]:
        return _fetch(self, sys.maxsize, _Cursor.fetchall)

    def __next__(self) -> Any:
        try:
            result = _get_result(self)
        except AttributeError:
            result = None
        if result is None:
            return _next_row(self)
        query = result.query
        began = real.monotonic() if query and query.fetched < _TIMED_ROWS else None
        try:
            row = call_as_application(_next_row, self) if result.may_warn else _next_row(self)
        except StopIteration:
            result.add([], 0.0 if began is None else real.monotonic() - began, True)
            raise
        except Exception as error:
            result.fail(self, error)
            raise
        if began is not None:
            result.add([row], real.monotonic() - began, False)
        elif query:
            query.fetched += 1
        return row

    def close(self) -> None:
        _Cursor.close(self)
        _set_result(self, None)

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        return _reduce(self, Cursor, protocol)


class Connection(_Connection):
    __doc__ = _Connection.__doc__
    __module__ = "sqlite3"
    __slots__ = ("_crumbs",)

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        _set_statements(self, None)
        call_as_application(super().__init__, *args, **kwargs)
        with guarded:
            database = args[0] if args else kwargs["database"]
            name = database.decode("utf-8", "replace") if type(database) is bytes else database
            converts = args[2] if len(args) > 2 else kwargs.get("detect_types")
            _set_statements(self, Statements(self, name if type(name) is str else "", bool(converts)))

    def cursor(self, factory: Any = Cursor) -> Any:
        return _Connection.cursor(self, factory if factory is Cursor else guarded(beneath)(factory, Cursor) or factory)

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return _Connection.cursor(self, Cursor).execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> Any:
        return _Connection.cursor(self, Cursor).executemany(sql, parameters)

    def executescript(self, sql_script: str, /) -> Any:
        return _Connection.cursor(self, Cursor).executescript(sql_script)

    if sys.version_info[:2] < (3, 11):  # there the driver's own shortcuts call `cursor`
        del execute, executemany, executescript

    def commit(self) -> None:
        _end(self, "COMMIT", _Connection.commit)

    def rollback(self) -> None:
        _end(self, "ROLLBACK", _Connection.rollback)

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> Any:
        return _end(self, "COMMIT" if kind is None else "ROLLBACK", _Connection.__exit__, kind, error, traceback)

    def close(self) -> None:
        _Connection.close(self)
        if statements := _statements(self):
            statements.close()

    def set_trace_callback(self, /, *args: Any, **kwargs: Any) -> None:
        call_as_application(_Connection.set_trace_callback, self, *args, **kwargs)
        statements, (callback,) = _statements(self), (*args, *kwargs.values())
        if statements and callback is not None:
            _Connection.set_trace_callback(self, statements.callbacks.filter_trace(callback))

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        return _reduce(self, Connection, protocol)


_get_result: Callable[[Any], Result | None] = vars(Cursor)["_crumbs"].__get__
_set_result = vars(Cursor)["_crumbs"].__set__
_get_statements: Callable[[Any], Statements | None] = vars(Connection)["_crumbs"].__get__
_set_statements = vars(Connection)["_crumbs"].__set__
_connection_of = vars(_Cursor)["connection"].__get__


def _statements(connection: Any) -> Statements | None:
    try:
        return _get_statements(connection)
    except (AttributeError, TypeError):  # it is not initialised, or not one of ours
        return None


def _fetch(cursor: Cursor, size: int, method: Callable[..., list[Any]], /, *args: Any, **kwargs: Any) -> list[Any]:
    """Fetch rows. Fewer than `size` mean that there are no more."""
    try:
        result = _get_result(cursor)
    except AttributeError:
        result = None
    if result is None:
        return method(cursor, *args, **kwargs)
    began = real.monotonic()
    try:
        if result.may_warn:
            rows: list[Any] = call_as_application(method, cursor, *args, **kwargs)
        else:
            rows = method(cursor, *args, **kwargs)
    except Exception as error:
        result.fail(cursor, error)
        raise
    if result.query:
        result.add(rows, real.monotonic() - began, len(rows) < size)
    return rows


def _end(connection: Connection, operation: str, method: Callable[..., Any], *args: Any) -> Any:
    statements = _statements(connection)
    return statements.end(connection, operation, method, *args) if statements else method(connection, *args)


def _reduce(instance: Any, ours: Any, protocol: Any) -> Any:
    """Refuse pickling and copying in the driver's own words."""
    plain = ours.__base__
    return plain.__reduce_ex__(plain.__new__(plain) if type(instance) is ours else instance, protocol)


def _after(*names: str) -> Callable[[Callable[..., None]], None]:
    """Have a function note each successful call of these methods, as far as this Python has them."""

    def override(name: str, note: Callable[..., None]) -> None:
        original = getattr(_Connection, name)

        @functools.wraps(original)
        def method(self: Connection, /, *args: Any, **kwargs: Any) -> Any:
            result = call_as_application(original, self, *args, **kwargs)
            if statements := _statements(self):
                guarded(note)(statements, self, *args, **kwargs)
            return result

        setattr(Connection, name, method)

    def register(note: Callable[..., None]) -> None:
        for name in names:
            if hasattr(_Connection, name):
                override(name, note)

    return register


@_after("create_function", "create_aggregate", "create_window_function")
def _note_function(statements: Statements, connection: Any, name: str, *args: Any, **kwargs: Any) -> None:
    statements.callbacks.functions.add(str.lower(name))
    statements.catalog.forget()


@_after("create_collation")
def _note_collation(statements: Statements, connection: Any, name: str, *args: Any) -> None:
    statements.callbacks.collations.add(str.lower(name))
    statements.catalog.forget()


@_after("enable_load_extension")
def _note_extensions(statements: Statements, connection: Any, enable: bool) -> None:
    statements.callbacks.extensions |= bool(enable)
    statements.catalog.forget()


@_after("set_authorizer")
def _note_authorizer(statements: Statements, connection: Any, authorizer_callback: Any) -> None:
    # Before Python 3.11, None does not remove the authorizer but denies everything.
    statements.callbacks.authorizer = authorizer_callback is not None or sys.version_info[:2] < (3, 11)


@_after("set_progress_handler")
def _note_progress_handler(statements: Statements, connection: Any, progress_handler: Any, n: int) -> None:
    statements.callbacks.progress_handler = progress_handler is not None


@_after("deserialize")
def _note_new_database(statements: Statements, connection: Any, data: Any, name: str = "main") -> None:
    statements.catalog.attach(name.lower(), "file:?vfs=memdb")
    statements.name_database(connection)
