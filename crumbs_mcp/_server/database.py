"""The database as a server uses it: its troubles go to the log, and clients are not told where it is."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import Connection

from crumbs_core.errors import StoreError
from crumbs_core.storage.postgres.database import Database, Rows, Statement

UNAVAILABLE = "The server cannot use its database now. Its log says why."
_REPEAT_SECONDS = 60
_TROUBLES_REMEMBERED = 100


class TroubleLog:
    """Prints a trouble at most once a minute, since every request meets it while it lasts."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._said: dict[str, float] = {}

    def __call__(self, trouble: str) -> None:
        now = time.monotonic()
        if trouble != UNAVAILABLE and now - self._said.get(trouble, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
            if len(self._said) > _TROUBLES_REMEMBERED:
                self._said.clear()
            self._said[trouble] = now
            self._warn(trouble)


class ServedDatabase(Database):
    """Opening it still raises the reason, for the operator who starts the server."""

    def __init__(self, url: str, size: int, log: TroubleLog) -> None:
        self._log = log
        super().__init__(url, size=size)

    @contextmanager
    def connection(self) -> Iterator[Connection[Any]]:
        with self._logging(), super().connection() as connection:
            yield connection

    def read(self, *statements: Statement) -> list[Rows]:
        with self._logging():
            return super().read(*statements)

    @contextmanager
    def _logging(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            self._log(str(error))
            raise StoreError(UNAVAILABLE) from error
