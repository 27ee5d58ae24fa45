"""What the recorder must know about a MySQL driver."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

FOUND_ROWS = 2
_COUNT = re.compile(r": (\d+)")
_IN_TRANSACTION = 1


class Address(NamedTuple):
    """The host may be the path of a Unix socket."""

    host: str
    port: int
    database: str


class Result(NamedTuple):
    """What one statement gave."""

    affected: int | None
    """The rows that it affected, as the server counts them: 2 for a row that an upsert updated."""
    first_id: int | None = None
    info: str = ""
    """The server's words, such as `Rows matched: 1  Changed: 0  Warnings: 0`, in its own language."""
    labels: Sequence[str] = ()
    rows: Sequence[Any] | None = None
    """None if they are still to be fetched."""

    @property
    def matched_and_changed(self) -> tuple[int, int] | None:
        """The two counts of an UPDATE. `affected` is one or the other, as the connection's flags say."""
        numbers = _COUNT.findall(self.info)
        return (int(numbers[0]), int(numbers[1])) if len(numbers) == 3 else None


class Driver:
    """Fits PyMySQL, and the drivers that took its classes as their model. No method may talk to the server."""

    error: type[Exception] = Exception
    """The base of the errors that `connect` and its connection raise."""

    def connection(self, cursor: Any) -> Any:
        """Return a cursor's connection, or None if the cursor is closed."""
        return cursor.connection

    def address(self, connection: Any, options: dict[str, Any]) -> Address:
        """Return where a connection was made to, given the arguments with which it was made."""
        return Address(text(connection.unix_socket or connection.host), connection.port, text(connection.db))

    def autocommits(self, connection: Any) -> bool:
        """Tell whether a connection is in autocommit mode."""
        return bool(connection.get_autocommit())

    def in_transaction(self, connection: Any) -> bool | None:
        """Return what the server said after the last statement, if the driver keeps that."""
        return bool(connection.server_status & _IN_TRANSACTION)

    def counts_matched_rows(self, connection: Any) -> bool:
        """Tell whether an UPDATE's count is known to include the rows that it left as they were."""
        return bool(getattr(connection, "client_flag", 0) & FOUND_ROWS)

    def result(self, cursor: Any) -> Result:
        """Return what a cursor's last statement gave, without taking it from the application."""
        result = cursor._result
        info = text(result.message) if result else ""
        rows = None if result and result.unbuffered_active else cursor._rows or ()
        return Result(cursor.rowcount, getattr(cursor, "lastrowid", None), info, labels(cursor), rows)

    def connect(self, options: dict[str, Any]) -> Any:
        """Open a connection for the recorder's own reads. Without this method a driver's writes have no images."""
        raise NotImplementedError


def labels(cursor: Any) -> list[str]:
    """Return the names of the columns of a cursor's result."""
    return [text(column[0]) for column in cursor.description or ()]


def text(value: Any) -> str:
    """Return as text what a driver may hold as bytes. Anything else is empty."""
    if isinstance(value, (bytes, bytearray)):
        return value.decode("utf-8", "replace")
    return str.__str__(value) if isinstance(value, str) else ""
