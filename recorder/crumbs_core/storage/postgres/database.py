"""A PostgreSQL database that holds projects."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from psycopg import Connection

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.storage.postgres.pool import Pool
from crumbs_core.storage.postgres.schema import check_version, migrate
from crumbs_core.storage.postgres.store import PostgresStore

Statement = tuple[str, Mapping[str, Any] | Sequence[Any]]
Rows = list[tuple[Any, ...]]

_OLDEST_POSTGRESQL = 14
_PROJECT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")

# Settings last for one transaction, because a pooler does not keep a session. Every statement has an index, and the
# planner is kept to it because statistics lag behind a table that grows fast.
_PLANNING = (
    "set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),"
    " set_config('max_parallel_workers_per_gather', '0', true)"
)
_DURABILITY = (
    "set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),"
    " set_config('lock_timeout', '60s', true), set_config('idle_in_transaction_session_timeout', '5min', true)"
)


class Database:
    """Threads may share it. Opening it connects, and creates or updates the tables. All calls raise `StoreError`."""

    def __init__(self, url: str, *, size: int = 8) -> None:
        self._pool = Pool(url, size)
        self.name = self._pool.name
        """The URL without its user, password and options."""
        try:
            with self._pool.connection() as connection, connection.transaction():
                self._check_server(connection)
                connection.execute(f"SELECT {_DURABILITY}")
                migrate(connection, self.name)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def connection(self) -> Iterator[Connection[Any]]:
        """Provide a transaction, which is on disk when the block has ended, or is rolled back if the block raises."""
        with self._pool.connection() as connection, connection.transaction():
            [(version, *_)] = connection.execute(f"SELECT number, {_DURABILITY}, {_PLANNING} FROM crumbs.version")
            check_version(version, self.name)
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection[Any]]:
        """Provide a transaction that only reads, and sees nothing that is committed after it has begun."""
        with self._pool.connection() as connection, connection.transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            [(version, *_)] = connection.execute(f"SELECT number, {_PLANNING} FROM crumbs.version")
            check_version(version, self.name)
            yield connection

    def read(self, *statements: Statement) -> list[Rows]:
        """Return the rows of some queries, in one round trip."""
        if not statements:
            return []
        with self._pool.connection() as connection:
            with connection.pipeline():
                connection.execute(f"SELECT {_PLANNING}")
                version = connection.execute("SELECT number FROM crumbs.version")
                cursors = [connection.execute(query, values, binary=True) for query, values in statements]
            check_version(version.fetchall()[0][0], self.name)
            return [cursor.fetchall() for cursor in cursors]

    def rows(self, query: str, values: Mapping[str, Any] | Sequence[Any] = ()) -> Rows:
        """As `read`, for one query."""
        return self.read((query, values))[0]

    def project(self, name: str, *, create: bool = False) -> PostgresStore:
        """Return a project's store. Raises `CrumbsError` if there is no such project."""
        if not _PROJECT_NAME.fullmatch(name):
            raise CrumbsError(f"{name!a:.80} is no project's name. Use up to 64 letters, digits, `.`, `_` and `-`.")
        find = "SELECT number, key FROM crumbs.projects WHERE name = %s"
        if not (found := self.rows(find, (name,))) and create:
            with self.connection() as connection:
                insert = "INSERT INTO crumbs.projects(name, key) VALUES (%s, %s) ON CONFLICT DO NOTHING"
                connection.execute(insert, (name, os.urandom(32).hex()))
                found = connection.execute(find, (name,)).fetchall()
        if not found:
            known = ", ".join(self.projects()[:20]) or "none"
            raise CrumbsError(
                f"The database {self.name} has no project {name}. It has: {known}. `crumbs token create` makes one."
            )
        number, key = found[0]
        return PostgresStore(self, number, name, key)

    def projects(self) -> list[str]:
        """Return the names of all projects."""
        return [name for (name,) in self.rows("SELECT name FROM crumbs.projects ORDER BY name")]

    def _check_server(self, connection: Connection[Any]) -> None:
        query = "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')"
        [(version, encoding)] = connection.execute(query)
        if version < _OLDEST_POSTGRESQL:
            raise StoreError(f"{self.name} is on PostgreSQL {version}. Crumbs needs {_OLDEST_POSTGRESQL} or later.")
        if encoding != "UTF8":
            raise StoreError(
                f"The database {self.name} has the encoding {encoding}. "
                "Make one with `createdb --encoding UTF8 --template template0`."
            )
