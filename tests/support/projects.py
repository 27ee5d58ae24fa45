"""Projects in a real PostgreSQL, which is started once for all the tests of a process."""

import atexit
import uuid
from contextlib import ExitStack, closing
from functools import cache

import psycopg

from crumbs_core.storage.postgres.database import Database
from tests.support.postgres import postgres_server

_RUNNING = ExitStack()
atexit.register(_RUNNING.close)


def new_database(options=None):
    """The URL of an empty database, which may have some options of CREATE DATABASE."""
    url = _server()()
    if not options:
        return url
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {connection.info.dbname}_2 TEMPLATE template0 {options}")
    return f"{url}_2"


def new_project():
    """An empty project's store, in a database that other tests' projects share."""
    return _shared_database().project(uuid.uuid4().hex, create=True)


@cache
def _server():
    return _RUNNING.enter_context(postgres_server())


@cache
def _shared_database():
    return _RUNNING.enter_context(closing(Database(new_database())))
