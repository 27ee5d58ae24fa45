"""A team's server: the projects of a PostgreSQL database, each behind its own tokens."""

import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial

from anyio.to_thread import current_default_thread_limiter

from crumbs_core.storage.maintenance.postgres.upkeep import keep_up
from crumbs_core.storage.opening import open_folder
from crumbs_core.storage.postgres.database import Database
from crumbs_ingest.pipeline.masking import load_redactor
from crumbs_ingest.receiver.access import Access, Policy
from crumbs_ingest.receiver.gate import Gate
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._render.tokens import count_tokens
from crumbs_mcp._server import metrics
from crumbs_mcp._server.database import ServedDatabase, TroubleLog
from crumbs_mcp._server.projects import Projects, Tokens
from crumbs_mcp._server.site import Site, route_groups
from crumbs_recorder._shared.location import leave_project

_CONNECTIONS = {Access.WRITE: 6, Access.READ: 6}
_TOKEN_CONNECTIONS = _UPKEEP_CONNECTIONS = 2
_THREADS = 1000
"""Each project has its own limit (see `Turns`), which a small common one would defeat."""


@asynccontextmanager
async def team_gate(url: str, policy: Policy, warn: Callable[[str], None]) -> AsyncIterator[Gate]:
    """All the routes of all projects. Raises `CrumbsError` at the start."""
    leave_project()  # what is recorded names files on other machines
    current_default_thread_limiter().total_tokens = _THREADS
    log = TroubleLog(warn)
    nowhere = open_folder(os.path.join(os.devnull, "store"))
    redactor = load_redactor(nowhere)  # a wrong setting is reported now, and not to the first sender
    async with AsyncExitStack() as lifetime:

        def connect(size: int) -> Database:
            return lifetime.enter_context(closing(ServedDatabase(url, size, log)))

        for_tokens = connect(_TOKEN_CONNECTIONS)
        databases = {access: connect(size) for access, size in _CONNECTIONS.items()}
        lifetime.enter_context(keep_up(connect(_UPKEEP_CONNECTIONS), log))
        projects = Projects(Tokens(for_tokens), databases, policy, log)
        site = Site(nowhere, Sink(nowhere, log), policy, lifetime, partial(_check, for_tokens))
        groups = await route_groups(site)
        lifetime.push_async_callback(projects.close)
        for load in (redactor.preload, partial(count_tokens, "")):
            threading.Thread(target=load, name="crumbs-preload", daemon=True).start()
        yield Gate(policy, groups, projects=projects.destination, observe=metrics.count_request)


def _check(database: Database) -> None:
    database.rows("SELECT 1")
