"""Loads the redactor and updates the index while the server is idle, so that no request waits for them."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_ingest.receiver.sink import Sink
from crumbs_mcp._render.tokens import count_tokens
from crumbs_mcp._source import Source

_POLL_SECONDS = 0.5


@contextmanager
def preloading(store: Store, sink: Sink) -> Iterator[None]:
    """Load the redactor and the tokenizer, and keep the index up to date, whichever process writes."""
    stop = threading.Event()
    writer = None if store.read_only else sink.open()  # an export is only read

    def preload() -> None:
        if writer:
            writer.masker.redactor.preload()
        count_tokens("")  # loads the vocabulary
        indexed = None
        while not stop.is_set() and not isinstance(store, RemoteStore):  # its server keeps its index
            # A question meets the same fault, and reports it to someone who can act.
            with suppress(CrumbsError):
                if (end := store.revision()) != indexed:
                    with closing(Source(store)) as source:
                        source.reader.catch_up()
                    indexed = end
            stop.wait(_POLL_SECONDS)

    threading.Thread(target=preload, name="crumbs-preload", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
