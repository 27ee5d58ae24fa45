"""A team's store: a real PostgreSQL, real `crumbs serve --database` processes, and projects with tokens.

`shared_team()` and its `server` last for the whole session, since they take seconds to start. A test keeps to a
`project()` of its own. One that stops a server, or needs options, starts its own with `serving`.
"""

import atexit
import os
import secrets
import tempfile
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from crumbs_core.storage.interface import Store
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.tokens import create_token
from tests.support.projects import new_database
from tests.support.serving import started

_session = ExitStack()
atexit.register(_session.close)


class Project(NamedTuple):
    name: str
    store: Store
    """Straight to the database, past the servers."""
    write: str
    read: str

    def sending(self, url):
        """The variables of an application that records to a server."""
        return {"CRUMBS_URL": url, "CRUMBS_WRITE_TOKEN": self.write}

    def reading(self, url):
        """The variables of a developer."""
        return {"CRUMBS_URL": url, "CRUMBS_READ_TOKEN": self.read}


class Team:
    """One database."""

    def __init__(self, url):
        self.url = url
        self.database = _session.enter_context(closing(Database(url)))

    def project(self, name=None):
        name = name or f"project-{secrets.token_hex(4)}"
        write, read = (create_token(self.database, name, scope)[1] for scope in ("write", "read"))
        return Project(name, self.database.project(name), write, read)

    @contextmanager
    def serving(self, *options, folder=None, **variables):
        """Yields a `Served` without a store. Its working folder and home are empty, unless `folder` is given."""
        with tempfile.TemporaryDirectory() as empty:
            folder = Path(folder or empty)
            environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "CRUMBS_DATABASE_URL": self.url}
            with started(folder, options, environment | variables) as served:
                yield served

    @cached_property
    def server(self):
        return _session.enter_context(self.serving())


def empty_database():
    """The URL of a new database, without a schema, in the session's PostgreSQL."""
    return new_database()


@cache
def shared_team():
    return Team(empty_database())
