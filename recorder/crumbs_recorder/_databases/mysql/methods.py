"""The replacements for the methods of cursors and connections, which all the drivers name alike."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import nullcontext, suppress
from types import SimpleNamespace
from typing import Any

from crumbs_recorder._databases.mysql.calls import MySqlStatement
from crumbs_recorder._databases.mysql.drivers import Driver, text
from crumbs_recorder._databases.mysql.sessions import MySqlSession, session_of
from crumbs_recorder._databases.origin import follow_thread_pools
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real

_COROUTINE = 0x80
_STATEMENT_NAMES = ("query", "operation", "procname")
_PARAMETER_NAMES = ("args", "params", "seq_params")
_CONTROLS = {"begin": "BEGIN", "start_transaction": "BEGIN", "commit": "COMMIT", "rollback": "ROLLBACK"}
_ENDINGS = {
    **dict.fromkeys(("close", "disconnect", "ensure_closed"), "the connection was closed without a commit"),
    **dict.fromkeys(("connect", "change_user", "reset_session"), "the connection was reset without a commit"),
}


class Call:
    """A call of a driver's method. What wraps it may change its `args`, and is given its `result`."""

    def __init__(self, name: str, owner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.name, self.owner, self.args, self.kwargs = name, owner, args, kwargs
        self.result: Any = None

    def argument(self, place: int, names: tuple[str, ...]) -> Any:
        """Return an argument that was given by its place or by one of its names."""
        if place < len(self.args):
            return self.args[place]
        return next((self.kwargs[name] for name in names if name in self.kwargs), None)


Wrapper = Callable[[Driver, Call], "_Around | None"]


class Methods:
    """Patches the classes of one driver. `replace` does what `patch` does, for a class that refuses that."""

    def __init__(self, driver: Driver, replace: Callable[[Any, str, Any], None] | None = None) -> None:
        self._driver, self._replace = driver, replace or (lambda owner, name, ours: patch(owner, name)(ours))
        follow_thread_pools()

    def patch_cursors(self, *classes: type) -> None:
        """Record the statements that these classes run, and the rows that they fetch from the server one by one."""
        for owner in classes:
            self._patch(vars(owner), owner, ("execute", "executemany", "callproc"), _running)
            self._patch(vars(owner), owner, ("fetchone", "fetchmany", "fetchall"), _fetching)
            self._patch(vars(owner), owner, ("close",), _closing_cursor)

    def patch_connection(self, owner: type) -> None:
        """Follow the transactions of a class of connections."""
        self._patch(dir(owner), owner, _CONTROLS, _controlling)
        self._patch(dir(owner), owner, (*_ENDINGS, "select_db", "autocommit"), _changing_session)

    def patch_query(self, owner: type) -> None:
        """Record the statements that are given to PyMySQL's connection itself."""
        self._patch(vars(owner), owner, ("query",), _querying)

    def _patch(self, defined: Any, owner: type, names: Any, wrapper: Wrapper) -> None:
        for name in names:
            if name in defined and callable(method := getattr(owner, name)):
                is_async = getattr(getattr(method, "__code__", None), "co_flags", 0) & _COROUTINE
                wrap = functools.partial(guarded(wrapper), self._driver)
                self._replace(owner, name, functools.partial(_call_async if is_async else _call, wrap, name))


def _call(wrap: Any, name: str, original: Any, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = Call(name, owner, args, kwargs)
    with wrap(call) or nullcontext():
        call.result = original(owner, *call.args, **kwargs)
    return call.result


async def _call_async(wrap: Any, name: str, original: Any, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = Call(name, owner, args, kwargs)
    with wrap(call) or nullcontext():
        call.result = await original(owner, *call.args, **kwargs)
    return call.result


class _Around:
    """Calls back inside the guard when a block ends. Unlike a generator, it leaves no frame in a traceback."""

    def __init__(
        self, session: MySqlSession, after: Callable[[], Any], fail: Callable[[BaseException], Any] | None = None
    ) -> None:
        self._session, self._after, self._fail = session, after, fail
        self.statement: MySqlStatement | None = None

    def __enter__(self) -> None:
        self._outer, self._session.call = self._session.call, self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._session.call = self._outer
        with guarded:
            if error is None:
                self._after()
            elif self._fail:
                self._fail(error)


def _running(driver: Driver, call: Call) -> _Around | None:
    cursor = call.owner
    connection = driver.connection(cursor)
    if connection is None:
        return None
    session = session_of(driver, connection)
    if session.call:  # such as one of the statements of an `executemany`
        outer = session.call.statement
        return outer and _Around(session, lambda: outer.results.append(driver.result(cursor)))
    sql, params = text(call.argument(0, _STATEMENT_NAMES)), call.argument(1, _PARAMETER_NAMES)
    if not sql:
        return None
    if call.name == "callproc":
        sql = f"CALL {sql}({', '.join(['%s'] * len(params) if isinstance(params, (list, tuple)) else [])})"
    statement = MySqlStatement(session, connection, sql, None if call.name == "executemany" else params)
    if call.name == "executemany":
        sets = statement.for_each(params)
        call.args = (call.args[0], sets, *call.args[2:]) if len(call.args) > 1 else call.args
    statement.before()
    around = _Around(session, functools.partial(statement.after, cursor), statement.fail)
    around.statement = statement
    return around


def _querying(driver: Driver, call: Call) -> _Around | None:
    connection = call.owner
    session, sql = session_of(driver, connection), text(call.argument(0, ("sql",)))
    if session.call or not sql:  # a cursor's statements come this way too
        return None
    statement = MySqlStatement(session, connection, sql)
    statement.before()

    def finish() -> None:
        result = connection._result
        as_cursor = SimpleNamespace(_result=result, _rows=result.rows, description=result.description)
        as_cursor.rowcount, as_cursor.lastrowid = result.affected_rows, result.insert_id
        statement.after(None if result.unbuffered_active else as_cursor)

    return _Around(session, finish, statement.fail)


def _session_reading(driver: Driver, cursor: Any) -> MySqlSession | None:
    connection = driver.connection(cursor)
    session = None if connection is None else session_of(driver, connection)
    return session if session and session.reading and session.reading[0] == id(cursor) and not session.call else None


def _fetching(driver: Driver, call: Call) -> _Around | None:
    session = _session_reading(driver, call.owner)
    if not (session and session.reading):
        return None
    query, began = session.reading[1], real.monotonic()

    def add_rows() -> None:
        rows = [call.result] if call.name == "fetchone" and call.result is not None else call.result or ()
        query.add_rows(rows, real.monotonic() - began)
        if not rows or call.name == "fetchall":
            session.stop_reading(exhausted=True)

    return _Around(session, add_rows, query.fail)


def _closing_cursor(driver: Driver, call: Call) -> None:
    if session := _session_reading(driver, call.owner):
        session.stop_reading()


def _controlling(driver: Driver, call: Call) -> _Around | None:
    session = session_of(driver, call.owner)
    if session.call:
        return None
    statement = MySqlStatement(session, call.owner, _CONTROLS[call.name])
    return _Around(session, statement.after, statement.fail)


def _changing_session(driver: Driver, call: Call) -> _Around | None:
    session = session_of(driver, call.owner)
    if call.name in _ENDINGS:
        with suppress(Exception):  # the driver may refuse to say, of a connection that is closed
            if driver.autocommits(call.owner) and not session.has_begun:  # setting a property may have committed
                session.transaction.commit()
        session.reset(_ENDINGS[call.name])
        return None

    def follow() -> None:
        if call.name == "select_db":
            session.database = text(call.argument(0, ("db",)))
        elif driver.autocommits(call.owner) and not autocommitted:
            session.has_begun = False
            session.transaction.commit()

    try:
        autocommitted = driver.autocommits(call.owner)
    except driver.error:  # it is closed, so the call will fail too
        return None
    return _Around(session, follow)
