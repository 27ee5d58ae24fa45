"""What a group of routes is given."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from crumbs_recorder._receiver.access import Policy
from crumbs_recorder._receiver.sink import Sink
from crumbs_recorder._store.files import Store


@dataclass(frozen=True)
class Site:
    store: Store
    sink: Sink
    policy: Policy
    lifetime: AsyncExitStack
    """Closed when the server has stopped."""
