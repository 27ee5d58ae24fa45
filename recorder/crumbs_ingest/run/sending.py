"""What `crumbs run` adds when events go to a server: it reports trouble, and waits a little at the end."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import team_url
from crumbs_core.storage.remote.outbox import EXIT_SECONDS
from crumbs_core.storage.remote.sending import SendingStore

_REPORT_SECONDS = 0.5
_LAST_CHANCE_SECONDS = 5.0


@contextmanager
def reporting(store: Store, warn: Callable[[str], None]) -> Iterator[None]:
    """During the block, say why events do not reach the server."""
    ended = threading.Event()

    def report(store: SendingStore) -> None:
        while not ended.wait(_REPORT_SECONDS):
            if warning := store.outbox.warning():
                warn(warning)

    if isinstance(store, SendingStore):
        threading.Thread(target=report, args=(store,), daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def finish_sending(store: Store, warn: Callable[[str], None]) -> bool:
    """Return whether nothing is left in the spool. A container's first process tries longer, as no other will."""
    if not isinstance(store, SendingStore):
        return True
    is_sent = store.outbox.finish(_LAST_CHANCE_SECONDS if os.getpid() == 1 else EXIT_SECONDS, while_moving=True)
    while warning := store.outbox.warning():
        warn(warning)
    return is_sent


def reads_elsewhere(store: Store) -> bool:
    """Whether the commands that read would ask a server, though this run is in a folder."""
    return bool(team_url()) and not isinstance(store, SendingStore)
