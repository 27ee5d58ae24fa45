"""Gets batches to the helper, replaces a helper that has died, and counts what is lost."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from crumbs_recorder._shared import real
from crumbs_recorder._shared.warn import warn_once
from crumbs_recorder._transport.connection import HEADER_BYTES, HelperConnection, HelperGone

_TRIES = 3
_BACKOFF_SECONDS = 5.0
_NO_HELPER = "the helper process keeps failing"


class Batch(NamedTuple):
    """Marshalled events, and how many of them each bundle has."""

    payload: bytes
    counts: dict[str, int]


class BatchSender:
    """Keeps each batch until it is acknowledged. Sending one again is safe: a repeated event is stored once."""

    def __init__(self) -> None:
        self.sent = 0
        self.settled = 0
        """The number of batches that are filed or given up."""
        self.held_bytes = 0
        self._connection: HelperConnection | None = None
        self._open: deque[Batch] = deque()
        self._failures = 0
        self._retry_at = 0.0

    @property
    def backlog(self) -> bool:
        """Whether another `pump` soon would get more across."""
        return self._connection is not None and self._connection.backlog > 0

    def send(self, batch: Batch) -> None:
        """Queue a batch for `pump`."""
        self._open.append(batch)
        self.sent += 1
        self.held_bytes += len(batch.payload)
        if self._connection:
            self._connection.add(batch.payload)

    def pump(self) -> list[tuple[Batch, str]]:
        """Do what can be done without waiting. Returns the batches that were lost, each with the reason."""
        if not self._open:
            return []
        if real.monotonic() < self._retry_at:
            return [(self._settle(), _NO_HELPER) for _ in range(len(self._open))]
        try:
            if self._connection is None:
                self._connection = HelperConnection()
                for batch in self._open:
                    self._connection.add(batch.payload)
            replies = self._connection.exchange()
        except (HelperGone, OSError):
            self.close()
            self._failures += 1
            if self._failures >= _TRIES:
                self._failures, self._retry_at = 0, real.monotonic() + _BACKOFF_SECONDS
                warn_once(f"Events are being lost: {_NO_HELPER}. Run `crumbs doctor`.")
            return []
        lost = []
        for reason in replies:
            self._failures = 0
            batch = self._settle()
            if reason:
                warn_once(reason)
                lost.append((batch, "the store could not be written"))
        return lost

    def reset_backoff(self) -> None:
        """Let the next `pump` try a new helper, however often they have failed."""
        self._retry_at = 0.0

    def give_up(self) -> list[Batch]:
        """Leave a helper that does not answer to file what it has got, and return the batches that it never got."""
        unsent = self._connection.backlog if self._connection else float("inf")
        self.close()
        lost = []
        for batch in reversed([self._settle() for _ in range(len(self._open))]):
            if unsent > 0:
                lost.append(batch)
            unsent -= HEADER_BYTES + len(batch.payload)
        return lost

    def close(self) -> None:
        """Let go of the helper."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def _settle(self) -> Batch:
        batch = self._open.popleft()
        self.settled += 1
        self.held_bytes -= len(batch.payload)
        return batch
