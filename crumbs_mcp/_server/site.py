"""What a group of routes is given."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from starlette.routing import BaseRoute

from crumbs_core.plugins import modules
from crumbs_core.storage.interface import Store
from crumbs_ingest.receiver.access import Access, Policy
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._server import routes


@dataclass(frozen=True)
class Site:
    """A folder's server has one. A team's has one for each project's readers, and one for its senders."""

    store: Store
    sink: Sink
    policy: Policy
    lifetime: AsyncExitStack
    """Closed when the server has stopped."""
    check_ready: Callable[[], None] = lambda: None
    """Raises `CrumbsError` if the server could not store events now."""


async def route_groups(site: Site, only: Access | None = None) -> list[tuple[Access, list[BaseRoute]]]:
    chosen = [module for module in modules(routes) if only in (None, module.ACCESS)]
    return [(module.ACCESS, await module.routes(site)) for module in chosen]
