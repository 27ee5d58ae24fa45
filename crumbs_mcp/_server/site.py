"""What a group of routes is given."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from crumbs_core.storage.interface import Store
from crumbs_ingest.receiver.access import Policy
from crumbs_ingest.receiver.sink import Sink


@dataclass(frozen=True)
class Site:
    store: Store
    sink: Sink
    policy: Policy
    lifetime: AsyncExitStack
    """Closed when the server has stopped."""
