"""What `crumbs run` adds when events go to a server: it reports trouble, and waits a little at the end."""

import math
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL

from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import team_url
from crumbs_core.storage.remote.outbox import EXIT_SECONDS
from crumbs_core.storage.remote.sending import SendingStore
from crumbs_ingest.run.containers import ends_container

_REPORT_SECONDS = 0.5
_LONGER_SECONDS = 5.0
_HELPER = "crumbs_ingest.helper"
_HELLO_AND_EMPTY_BATCH = (b'{"type":"hello","version":1,"encoding":"json"}', b'{"type":"batch","events":[]}')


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
    silence, at_most = (_LONGER_SECONDS, math.inf) if ends_container() else (EXIT_SECONDS, _LONGER_SECONDS)
    is_sent = store.outbox.finish(silence, at_most)
    if not is_sent and not store.outbox.has_failed:
        _leave_a_helper(store)
    while warning := store.outbox.warning():
        warn(warning)
    return is_sent


def _leave_a_helper(store: Store) -> None:
    """The server is slow, or much is waiting. A helper that is given an empty batch sends the spool, and then ends."""
    environment = dict(os.environ, CRUMBS_OFF="1", CRUMBS_DIR=str(store.path))
    reading, writing = os.pipe()
    with suppress(OSError), open(reading, "rb") as frames:
        with open(writing, "wb") as pipe:
            pipe.writelines(len(payload).to_bytes(4, "big") + payload for payload in _HELLO_AND_EMPTY_BATCH)
        command = ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh", sys.executable, "-P", "-m", _HELPER]
        subprocess.run(command, stdin=frames, stdout=DEVNULL, stderr=DEVNULL, env=environment, start_new_session=True)


def reads_elsewhere(store: Store) -> bool:
    """Whether the commands that read would ask a server, though this run is in a folder."""
    return bool(team_url()) and not isinstance(store, SendingStore)
