"""From a token to the routes of its project, on a team's server."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack

from starlette.concurrency import run_in_threadpool

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.tokens import Token, find_token, is_well_formed
from crumbs_ingest.receiver.access import Access, Policy
from crumbs_ingest.receiver.bodies import Refusal
from crumbs_ingest.receiver.gate import Destination
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._server.database import UNAVAILABLE
from crumbs_mcp._server.site import Site, route_groups

TRUSTED_SECONDS = 2
"""How long a token is accepted without asking the database again, and so how long a revoked one may go on working."""
_PATIENCE_SECONDS = 8
"""Less than the 10 seconds after which an OpenTelemetry exporter gives up."""


class Tokens:
    """Looks tokens up. Requests that come with the same one share a query."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._accepted: dict[str, tuple[float, Token]] = {}
        self._asking: dict[str, asyncio.Task[Token | None]] = {}

    async def find(self, given: str) -> Token | None:
        """Raises `CrumbsError` if the database cannot say."""
        if not is_well_formed(given):
            return None
        if (accepted := self._accepted.get(given)) and time.monotonic() - accepted[0] < TRUSTED_SECONDS:
            return accepted[1]
        if given not in self._asking:
            self._asking[given] = asyncio.create_task(self._ask(given))
            self._asking[given].add_done_callback(lambda task: task.cancelled() or task.exception())  # if nobody waits
        done, _ = await asyncio.wait([self._asking[given]], timeout=_PATIENCE_SECONDS)
        if not done:
            raise StoreError(f"The database has not answered for {_PATIENCE_SECONDS} seconds.")
        return done.pop().result()

    async def _ask(self, given: str) -> Token | None:
        asked = time.monotonic()
        self._accepted.pop(given, None)
        try:
            token = await run_in_threadpool(find_token, self._database, given)
        finally:
            del self._asking[given]
        if token:
            self._accepted[given] = asked, token
        return token


class Projects:
    """Makes a project's site when its first request comes. Readers and senders have a site and a database pool each."""

    def __init__(
        self, tokens: Tokens, databases: Mapping[Access, Database], policy: Policy, warn: Callable[[str], None]
    ) -> None:
        self._tokens, self._databases, self._policy, self._warn = tokens, databases, policy, warn
        self._destinations: dict[tuple[str, Access], asyncio.Future[Destination]] = {}
        self._sites: set[asyncio.Task[None]] = set()
        self._closing = asyncio.Event()

    async def destination(self, given: str | None, access: Access) -> Destination:
        """Raises `Refusal`. If the database is away, that is a 503: a sender would give up on a 401."""
        needed = f"This needs a project's {access.value} token, as `Authorization: Bearer TOKEN`."
        try:
            if not (token := given and await self._tokens.find(given)):
                raise Refusal(401, f"That token is not known, or it was revoked. {needed}" if given else needed)
            if token.scope != access.value:
                raise Refusal(403, f"That is a {token.scope} token. {needed}")
            return await asyncio.shield(self._opening(token.project, access))
        except CrumbsError as error:
            self._warn(str(error))
            raise Refusal(503, UNAVAILABLE) from error

    async def close(self) -> None:
        self._closing.set()
        await asyncio.gather(*self._sites)

    def _opening(self, project: str, access: Access) -> asyncio.Future[Destination]:
        if (project, access) not in self._destinations:
            self._destinations[project, access] = asyncio.get_running_loop().create_future()
            task = asyncio.create_task(self._keep_site(project, access))
            self._sites.add(task)
            task.add_done_callback(self._sites.discard)
        return self._destinations[project, access]

    async def _keep_site(self, project: str, access: Access) -> None:
        """A site has a task of its own, because MCP's task group must end in the task that began it."""
        opened = self._destinations[project, access]
        async with AsyncExitStack() as lifetime:
            try:
                store = await run_in_threadpool(self._databases[access].project, project)
                site = Site(store, Sink(store, self._warn), self._policy, lifetime)
                routes = [route for _, group in await route_groups(site, access) for route in group]
            except Exception as error:
                del self._destinations[project, access]  # the next request tries again
                opened.set_exception(error)
                return
            opened.set_result(Destination(access, routes, site.sink))
            await self._closing.wait()
