"""Connections to PostgreSQL, and their failures as messages that hold no password."""

import selectors
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import Connection
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from crumbs_core.errors import StoreError

_WAIT_SECONDS = 30
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 4,
    "application_name": "crumbs",
    # Without these, a host that vanishes would hold a request for hours.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_BAD_URL = (
    "The database's URL is not valid. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "with signs such as @, / and % in the password percent-encoded."
)


class Pool:
    """The caller's own thread connects when no connection is idle.

    So it learns at once why the database refuses, and succeeds as soon as the database is back. psycopg's pool connects
    in the background with growing pauses, and tells a caller only that time ran out.
    """

    def __init__(self, url: str, size: int) -> None:
        self._settings: dict[str, Any] = _DEFAULTS | _parse(url.strip()) | {"client_encoding": "UTF8"}
        host, port, database = (self._settings.get(part, "") for part in ("host", "port", "dbname"))
        self.name = f"postgresql://{host}{f':{port}' if port else ''}/{database}"
        self._free = threading.BoundedSemaphore(size)
        self._idle: list[Connection[Any]] = []
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def connection(self) -> Iterator[Connection[Any]]:
        """Lend a connection in autocommit mode. A failure of the database becomes a `StoreError`."""
        if not self._free.acquire(timeout=_WAIT_SECONDS):
            raise StoreError(f"All connections to the database {self.name} stayed busy for {_WAIT_SECONDS} s.")
        try:
            connection = self._take_idle() or self._connect()
            try:
                yield connection
            except psycopg.Error as error:
                raise StoreError(f"The database {self.name} failed: {self._reason(error)}.") from error
            finally:
                self._give_back(connection)
        finally:
            self._free.release()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _take_idle(self) -> Connection[Any] | None:
        with self._lock:
            while self._idle:
                connection = self._idle.pop()
                if not _was_closed(connection):
                    return connection
                connection.close()
        return None

    def _give_back(self, connection: Connection[Any]) -> None:
        with self._lock:
            if self._closed or connection.info.transaction_status != TransactionStatus.IDLE:
                connection.close()
            else:
                self._idle.append(connection)

    def _connect(self) -> Connection[Any]:
        try:  # a pooler may not keep prepared statements, and the best plan depends on the values
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._settings)
        except (psycopg.Error, UnicodeError) as error:
            raise StoreError(
                f"Cannot connect to the database {self.name}: {self._reason(error)}. "
                "Check the URL, and that PostgreSQL is running."
            ) from None
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        return connection

    def _reason(self, error: Exception) -> str:
        reason = str(error).strip().partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
        password = self._settings.get("password")
        return reason.replace(f'"{password}"', "<password>") if password else reason


def _parse(url: str) -> dict[str, Any]:
    """libpq's own messages quote the URL. It also reads a part of a password with a bare @ or / as a host or a name."""
    if url.startswith(("postgresql+", "postgres+")):  # SQLAlchemy's way to name a driver
        url = f"postgresql://{url.partition('://')[2]}"
    try:
        settings = conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else None
    except (psycopg.Error, ValueError):
        settings = None
    if settings is None or any("@" in str(settings.get(part, "")) for part in ("host", "dbname")):
        raise StoreError(_BAD_URL)
    if not all(port.isdigit() for port in str(settings.get("port", "")).split(",") if port):
        raise StoreError(_BAD_URL)
    return settings


def _was_closed(connection: Connection[Any]) -> bool:
    """An idle connection has something to read only when the server has ended it."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))
