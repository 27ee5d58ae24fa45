"""The recorder's own connections, on which it reads the rows before and after a write.

A read on the application's connection would change what ROW_COUNT(), FOUND_ROWS() and SHOW WARNINGS give there. It
would also either start the transaction's snapshot early or take locks. These connections read at READ UNCOMMITTED, so
they see the newest version of a row, also inside the application's transaction, and lock none.
"""

from __future__ import annotations

import atexit
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crumbs_recorder._databases.mysql.drivers import Address, Driver
from crumbs_recorder._databases.parameters import Read
from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._shared import real
from crumbs_recorder._shared.muting import unrecorded

MAX_CONNECTIONS = 4
_LOWEST_ACCOUNT_LIMIT = 100
_RETRY_SECONDS = 600
_MULTI_STATEMENTS = 1 << 16
_CONNECTION_LOST = (0, 1927, 2006, 2013, 4031)
_REFUSALS = (1044, 1046, 1109, 1142, 1143, 1146)
_OWN_OPTIONS = {"autocommit": True, "charset": "utf8mb4", "connect_timeout": 2, "read_timeout": 2, "write_timeout": 2}
_LEFT_OUT = (
    "conv",
    "cursorclass",
    "init_command",
    "sql_mode",
    "collation",
    "use_unicode",
    "local_infile",
    "db",
    "database",
)
_LIMITS = {
    True: "SET SESSION lock_wait_timeout = 0, max_statement_time = 0.5",
    False: "SET SESSION lock_wait_timeout = 1, max_execution_time = 500",
}
"""By whether the server is MariaDB."""


class Refused(NoImages):
    """The server would refuse the same read again: the table is missing, or the account may not read it."""


class _Connection:
    def __init__(self, driver: Driver, options: dict[str, Any]) -> None:
        kept = {name: value for name, value in options.items() if name not in _LEFT_OUT}
        flags = kept.get("client_flag", 0) & ~_MULTI_STATEMENTS
        self._connection = driver.connect({**kept, **_OWN_OPTIONS, "client_flag": flags})
        self._database, self._time_zone = "", "DEFAULT"

    def prepare(self) -> None:
        """Make the connection harmless. Raises `NoImages` if the application may come to need its place."""
        ((version, own_limit, limit),) = self.run("SELECT @@version, @@max_user_connections, @@max_connections")
        used = self.run("SHOW GLOBAL STATUS LIKE 'Threads_connected'")
        if 0 < own_limit < _LOWEST_ACCOUNT_LIMIT or any(2 * int(count) > limit for _, count in used):
            raise NoImages("the server has no connection to spare for the recorder")
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED, READ ONLY")
        self.run(_LIMITS["MariaDB" in version])

    def use(self, database: str, time_zone: str) -> None:
        if database != self._database:
            self._connection.select_db(database)
            self._database = database
        if time_zone != self._time_zone:
            self.run(f"SET time_zone = {time_zone}")
            self._time_zone = time_zone

    def run(self, sql: str, values: Sequence[Any] | None = None) -> Sequence[Any]:
        cursor = self._connection.cursor()
        cursor.execute(sql, values)
        return list(cursor.fetchall())

    def close(self) -> None:
        with suppress(Exception):
            self._connection.close()


class _Pool:
    """The connections of one process to one server, under one account. It never waits for one."""

    def __init__(self) -> None:
        self.idle: list[_Connection] = []
        self.places = [None] * MAX_CONNECTIONS
        self._refusal, self._retry_at = "", 0.0

    def open(self, driver: Driver, options: dict[str, Any]) -> _Connection:
        if real.monotonic() < self._retry_at:
            raise NoImages(self._refusal)
        connection = None
        try:
            connection = _Connection(driver, options)
            connection.prepare()
        except (driver.error, NoImages) as error:
            if connection:
                connection.close()
            self._refusal = (
                str(error) if isinstance(error, NoImages) else _reason("the recorder could not connect", error)
            )
            self._retry_at = real.monotonic() + _RETRY_SECONDS
            raise NoImages(self._refusal) from None
        return connection


_pools: dict[tuple[Any, ...], _Pool] = {}


class Reader:
    """Reads as the account of an application's connection, in its database and time zone."""

    def __init__(self, driver: Driver, options: dict[str, Any], address: Address, time_zone: str) -> None:
        self._driver, self._options, self._time_zone = driver, options, time_zone
        self.address = address
        account = (options.get("user"), options.get("read_default_file"), bool(address.database))
        key = (real.posix.getpid(), driver, address.host, address.port, *account)
        self._pool = _pools.get(key) or _pools.setdefault(key, _Pool())

    def read(self, sql: str, values: Sequence[Any] = ()) -> Sequence[Any]:
        """Return the rows of a statement, whose marked parameters index `values`. Raises `NoImages`."""
        pool = self._pool
        try:
            pool.places.pop()
        except IndexError:
            raise NoImages("the recorder's connections were busy") from None
        try:
            with unrecorded():
                return self._read(*Read(sql, values).with_percents())
        finally:
            pool.places.append(None)

    def _read(self, sql: str, values: Sequence[Any]) -> Sequence[Any]:
        pool = self._pool
        while True:
            try:
                connection, is_new = pool.idle.pop(), False
            except IndexError:
                connection, is_new = pool.open(self._driver, self._options), True
            try:
                connection.use(self.address.database, self._time_zone)
                rows = connection.run(sql, values)
            except self._driver.error as error:
                code = error.args[0] if error.args else 0
                is_lost = code in _CONNECTION_LOST
                if is_lost:
                    connection.close()
                else:
                    pool.idle.append(connection)
                if is_new or not is_lost:  # the server may have closed one that was idle
                    raise (Refused if code in _REFUSALS else NoImages)(
                        _reason("the rows could not be read", error)
                    ) from None
            except BaseException:
                connection.close()
                raise
            else:
                pool.idle.append(connection)
                return rows


def _reason(what: str, error: Exception) -> str:
    code = error.args[0] if error.args else None
    return f"{what} (error {code})" if type(code) is int else f"{what} ({type(error).__name__})"


@atexit.register
def _close_all() -> None:
    """Say goodbye, or the server logs a warning. The connections of a parent process are left to it."""
    with unrecorded():
        for (process, *_), pool in list(_pools.items()):
            while process == real.posix.getpid() and pool.idle:
                pool.idle.pop().close()
