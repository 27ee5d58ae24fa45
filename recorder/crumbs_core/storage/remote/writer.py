"""Writes redacted events to a server."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from crumbs_core.errors import NewerFormat, StoreError
from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.storage.interface import BundleState, EventKey, RedactedEvent, Writer
from crumbs_core.storage.remote import batches
from crumbs_core.storage.remote.connection import Connection

BATCH_BYTES = 2**20
"""A batch ends with the event that takes it past this size."""


class RemoteWriter(Writer):
    """A write token reads nothing, so every event counts as new here, and the server leaves out those that it has."""

    def __init__(self, connection: Connection, send: Callable[[list[bytes]], None] | None = None) -> None:
        """`send` takes the lines of each batch. Without it they are posted at once."""
        self._connection = connection
        self._send = send or self._post
        self._spans: dict[tuple[str, str], str] = {}

    def stored(self, keys: Mapping[str, Collection[EventKey]]) -> dict[str, BundleState | NewerFormat]:
        """Keeps each key's span for the next `append`, since the server needs it to know a duplicate."""
        self._spans = {(cid, key.id): key.from_span for cid, own in keys.items() for key in own if key.from_span}
        return dict.fromkeys(keys, BundleState(0, frozenset()))

    def append(self, events: Mapping[str, Sequence[RedactedEvent]]) -> dict[str, int]:
        lines = batches.encode(
            batches.SentEvent(cid, event, self._spans.get((cid, event.id)))
            for cid, own in events.items()
            for event in own
        )
        for batch in _in_batches(lines):
            self._send(batch)
        return {cid: len(own) for cid, own in events.items()}

    def adopt(
        self, chains: Mapping[str, Sequence[bytes]], attachments: Mapping[AttachmentKey, bytes]
    ) -> dict[str, int]:
        raise StoreError(f"Whole bundles reach {self._connection.url} only by `crumbs push`.")

    def _post(self, lines: list[bytes]) -> None:
        self._connection.post("append", b"".join(lines), media_type=batches.MEDIA_TYPE)


def _in_batches(lines: list[bytes]) -> Iterator[list[bytes]]:
    start = size = 0
    for end, line in enumerate(lines, 1):
        size += len(line)
        if size >= BATCH_BYTES or end == len(lines):
            yield lines[start:end]
            start, size = end, 0
