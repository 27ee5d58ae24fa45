"""Sends batches to the helper, replaces a helper that has died, and reports the batches that are lost."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from crumbs_recorder._shared import real
from crumbs_recorder._shared.warn import warn_once
from crumbs_recorder._transport.connection import HelperConnection, HelperGone

_MAX_FAILURES = 3
_BACKOFF_SECONDS = 5.0
_NO_HELPER = "the helper process keeps failing"


class OutgoingBatch(NamedTuple):
    """A `batch` frame, and how many of its events belong to each bundle."""

    frame: bytes
    counts: dict[str, int]


class BatchSender:
    """Keeps each batch until it is acknowledged. Sending one again is safe, because an event is stored only once."""

    def __init__(self) -> None:
        self.added = 0
        self.settled = 0
        """How many of the added batches have been acknowledged or given up."""
        self.confirmed = 0
        """How many of those no longer wait in a spool for a server."""
        self.unsettled_bytes = 0
        self._connection: HelperConnection | None = None
        self._unsettled: deque[OutgoingBatch] = deque()
        self._failures = 0
        self._retry_at = 0.0

    @property
    def has_unsettled(self) -> bool:
        """Whether any batch still waits for its `ack`."""
        return self.settled < self.added

    @property
    def has_unsent(self) -> bool:
        """Whether some bytes did not fit in the socket, so that `exchange` should be called again soon."""
        return self._connection is not None and self._connection.unsent_bytes > 0

    def add(self, batch: OutgoingBatch) -> None:
        """Queue a batch for `exchange`."""
        self._unsettled.append(batch)
        self.added += 1
        self.unsettled_bytes += len(batch.frame)
        if self._connection:
            self._connection.add(batch.frame)

    def exchange(self) -> list[tuple[OutgoingBatch, str]]:
        """Send and receive what can be without waiting. Returns the batches that were lost, each with the reason."""
        if not self._unsettled:
            return []
        if real.monotonic() < self._retry_at:
            return [(batch, _NO_HELPER) for batch in self._settle_all()]
        try:
            acks = self._connect().exchange()
        except (HelperGone, OSError):
            self._note_failure()
            return []
        lost = []
        for ack in acks:
            self._failures = 0
            batch = self._settle_oldest()
            if not ack.get("unconfirmed"):
                self.confirmed = self.settled
            if warning := ack.get("warning"):
                warn_once(warning)
            if error := ack.get("error"):
                warn_once(error)
                lost.append((batch, "the store could not be written"))
        return lost

    def reset_backoff(self) -> None:
        """Let the next `exchange` try a new helper, however often helpers have failed."""
        self._retry_at = 0.0

    def give_up(self) -> list[OutgoingBatch]:
        """Leave a helper that does not answer to store what it has received. Returns the batches that it never got."""
        unsent_bytes = self._connection.unsent_bytes if self._connection else float("inf")
        self.close()
        lost = []
        for batch in reversed(self._settle_all()):
            if unsent_bytes > 0:
                lost.append(batch)
            unsent_bytes -= len(batch.frame)
        return lost

    def close(self) -> None:
        """Close the connection to the helper, if there is one."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> HelperConnection:
        """Return the connection. A new helper is sent every batch that the last one did not acknowledge."""
        if self._connection is None:
            self._connection = HelperConnection()
            for batch in self._unsettled:
                self._connection.add(batch.frame)
        return self._connection

    def _note_failure(self) -> None:
        self.close()
        self._failures += 1
        if self._failures >= _MAX_FAILURES:
            self._failures, self._retry_at = 0, real.monotonic() + _BACKOFF_SECONDS
            warn_once(f"Events are being lost: {_NO_HELPER}. Run `crumbs doctor`.")

    def _settle_oldest(self) -> OutgoingBatch:
        batch = self._unsettled.popleft()
        self.settled += 1
        self.unsettled_bytes -= len(batch.frame)
        return batch

    def _settle_all(self) -> list[OutgoingBatch]:
        if self.confirmed == self.settled:  # what is given up is counted as lost, and waits nowhere
            self.confirmed = self.added
        return [self._settle_oldest() for _ in range(len(self._unsettled))]
