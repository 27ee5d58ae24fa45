"""Subclasses of the driver's connection and cursor, so that the application gets real ones and not proxies.

They add no method and no `__dict__`. Their one slot is used through its descriptor, which bypasses any `__getattr__` or
`__setattr__` of a further subclass.
"""

from __future__ import annotations

import _sqlite3
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from crumbs_recorder._integrations._subclasses import insert_base
from crumbs_recorder._integrations.sqlite3.caller import call_driver
from crumbs_recorder._integrations.sqlite3.registrations import ON_CALL
from crumbs_recorder._integrations.sqlite3.results import CursorResult
from crumbs_recorder._integrations.sqlite3.statements import StatementRunner
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.wrappers import drop_our_frames
from crumbs_recorder._shared import real
from crumbs_recorder._shared.muting import muted

_Cursor = _sqlite3.Cursor
_Connection = _sqlite3.Connection
_next_row = _Cursor.__next__
_fetch_one = functools.partial(_Cursor.fetchmany, size=1)
_TIMED_ROWS = 1000


_Method = TypeVar("_Method", bound=Callable[..., Any])


def _transparent(method: _Method) -> _Method:
    """Leave the recorder's frames out of the tracebacks of a method. The hottest methods do this themselves."""

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(*args, **kwargs)
        except BaseException as error:
            drop_our_frames(error)
            raise

    return cast(_Method, call)


def _committing(name: str) -> Any:
    """Return a property for an attribute of the connection. Setting it may have the driver commit."""
    attribute = vars(_Connection)[name]

    @_transparent
    def set_value(connection: Any, value: Any) -> None:
        attribute.__set__(connection, value)
        statements = _statements(connection)
        if statements and not connection.in_transaction:
            statements.committed()

    return property(attribute.__get__, set_value, attribute.__delete__)


class Cursor(_Cursor):
    __doc__ = _Cursor.__doc__
    __module__ = "sqlite3"
    __slots__ = ("_crumbs",)

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        try:
            _set_result(self, None)
            statements = _statements(_connection_of(self))
            if statements is None or not issubclass(type(sql), str):
                return _Cursor.execute(self, sql, parameters)
            result = statements.execute(self, sql if type(sql) is str else str.__str__(sql), parameters)
        except BaseException as error:
            drop_our_frames(error)
            raise
        if result:
            _set_result(self, result)
        return self

    @_transparent
    def executemany(self, sql: str, seq_of_parameters: Any, /) -> Any:
        _set_result(self, None)
        statements = _statements(_connection_of(self))
        if statements is None or not issubclass(type(sql), str):
            return _Cursor.executemany(self, sql, seq_of_parameters)
        statements.executemany(self, str.__str__(sql), seq_of_parameters)
        return self

    @_transparent
    def executescript(self, sql_script: str, /) -> Any:
        _set_result(self, None)
        statements = _statements(_connection_of(self))
        if statements is None or not issubclass(type(sql_script), str):
            return _Cursor.executescript(self, sql_script)
        statements.executescript(self, str.__str__(sql_script))
        return self

    def fetchone(self) -> Any:
        try:
            rows = _fetch(self, 1, _fetch_one)  # a row factory may return None
        except BaseException as error:
            drop_our_frames(error)
            raise
        return rows[0] if rows else None

    @_transparent
    def fetchmany(self, *args: Any, **kwargs: Any) -> list[Any]:
        size = args[0] if args else kwargs.get("size", self.arraysize)
        return _fetch(self, size if type(size) is int else 0, lambda cursor: _Cursor.fetchmany(cursor, *args, **kwargs))

    def fetchall(self) -> list[Any]:
        try:
            return _fetch(self, sys.maxsize, _Cursor.fetchall)
        except BaseException as error:
            drop_our_frames(error)
            raise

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
            row = _next_row(self)
        except StopIteration:
            result.add([], 0.0 if began is None else real.monotonic() - began, True)
            raise
        except Exception as error:
            result.fail(self, error)
            drop_our_frames(error)
            raise
        if began is not None:
            result.add([row], real.monotonic() - began, False)
        elif query:
            query.fetched += 1
        return row

    def close(self) -> None:
        try:
            _Cursor.close(self)
            _set_result(self, None)
        except BaseException as error:
            drop_our_frames(error)
            raise

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        return _reduce(self, Cursor, protocol)


class Connection(_Connection):
    __doc__ = _Connection.__doc__
    __module__ = "sqlite3"
    __slots__ = ("_crumbs",)

    isolation_level = _committing("isolation_level")
    if sys.version_info[:2] >= (3, 12):
        autocommit = _committing("autocommit")

    @_transparent
    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        _set_statements(self, None)
        call_driver(len(args) > 1, super().__init__, *args, **kwargs)
        with guarded:
            database = args[0] if args else kwargs["database"]
            name = database.decode("utf-8", "replace") if type(database) is bytes else database
            if not muted.get():
                _set_statements(self, StatementRunner(self, name if type(name) is str else ""))

    def cursor(self, factory: Any = Cursor) -> Any:
        return _Connection.cursor(
            self, factory if factory is Cursor else guarded(insert_base)(factory, Cursor) or factory
        )

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        try:
            return _Connection.cursor(self, Cursor).execute(sql, parameters)
        except BaseException as error:
            drop_our_frames(error)
            raise

    @_transparent
    def executemany(self, sql: str, parameters: Any, /) -> Any:
        return _Connection.cursor(self, Cursor).executemany(sql, parameters)

    @_transparent
    def executescript(self, sql_script: str, /) -> Any:
        return _Connection.cursor(self, Cursor).executescript(sql_script)

    if sys.version_info[:2] < (3, 11):  # there the driver's own shortcuts call `cursor`
        del execute, executemany, executescript

    @_transparent
    def commit(self) -> None:
        _end(self, "COMMIT", _Connection.commit)

    @_transparent
    def rollback(self) -> None:
        _end(self, "ROLLBACK", _Connection.rollback)

    @_transparent
    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> Any:
        return _end(self, "COMMIT" if kind is None else "ROLLBACK", _Connection.__exit__, kind, error, traceback)

    @_transparent
    def close(self) -> None:
        _Connection.close(self)
        if statements := _statements(self):
            statements.close()

    def set_trace_callback(self, /, *args: Any, **kwargs: Any) -> None:
        call_driver(bool(kwargs), _Connection.set_trace_callback, self, *args, **kwargs)
        statements, (callback,) = _statements(self), (*args, *kwargs.values())
        if statements and callback is not None:
            _Connection.set_trace_callback(self, statements.callbacks.filter_trace(callback))

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        return _reduce(self, Connection, protocol)


_get_result: Callable[[Any], CursorResult | None] = vars(Cursor)["_crumbs"].__get__
_set_result = vars(Cursor)["_crumbs"].__set__
_get_statements: Callable[[Any], StatementRunner | None] = vars(Connection)["_crumbs"].__get__
_set_statements = vars(Connection)["_crumbs"].__set__
_connection_of = vars(_Cursor)["connection"].__get__


def _statements(connection: Any) -> StatementRunner | None:
    try:
        return _get_statements(connection)
    except (AttributeError, TypeError):  # it is not initialised, or not one of ours
        return None


def _fetch(cursor: Cursor, size: int, method: Callable[[Any], list[Any]]) -> list[Any]:
    """Fetch rows. Fewer than `size` mean that there are no more."""
    try:
        result = _get_result(cursor)
    except AttributeError:
        result = None
    if result is None:
        return method(cursor)
    began = real.monotonic()
    try:
        rows = method(cursor)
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


def _override(name: str, note: Callable[..., None]) -> None:
    """Have a function note each successful call of a method of the connection."""
    original = getattr(_Connection, name)

    @_transparent
    @functools.wraps(original)
    def method(self: Connection, /, *args: Any, **kwargs: Any) -> Any:
        result = call_driver(bool(kwargs), original, self, *args, **kwargs)
        if statements := _statements(self):
            guarded(note)(statements, self, *args, **kwargs)
        return result

    setattr(Connection, name, method)


for _name, _note in ON_CALL.items():
    if hasattr(_Connection, _name):
        _override(_name, _note)
