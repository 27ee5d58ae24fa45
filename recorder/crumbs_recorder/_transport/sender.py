"""Gets batches to the helper, replaces a helper that has died, and counts what is lost."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from crumbs_recorder._core import real
from crumbs_recorder._core.guard import warn_once
from crumbs_recorder._transport.connection import HEADER_BYTES, HelperGone, Link

_TRIES = 3
_REST_SECONDS = 5.0
_NO_HELPER = "the helper process keeps failing"


class Batch(NamedTuple):
    """Marshalled events, and how many of them each bundle has."""

    payload: bytes
    counts: dict[str, int]


class Courier:
    """Keeps each batch until it is acknowledged. Sending one again is safe: a repeated event is stored once."""

    def __init__(self) -> None:
        self.sent = 0
        self.settled = 0
        """The number of batches that are filed or given up."""
        self.held_bytes = 0
        self._link: Link | None = None
        self._open: deque[Batch] = deque()
        self._deaths = 0
        self._rest_until = 0.0

    @property
    def backlog(self) -> bool:
        """Whether another `pump` soon would get more across."""
        return self._link is not None and self._link.backlog > 0

    def send(self, batch: Batch) -> None:
        """Queue a batch for `pump`."""
        self._open.append(batch)
        self.sent += 1
        self.held_bytes += len(batch.payload)
        if self._link:
            self._link.add(batch.payload)

    def pump(self) -> list[tuple[Batch, str]]:
        """Do what can be done without waiting. Returns the batches that were lost, each with the reason."""
        if not self._open:
            return []
        if real.monotonic() < self._rest_until:
            return [(self._settle(), _NO_HELPER) for _ in range(len(self._open))]
        try:
            if self._link is None:
                self._link = Link()
                for batch in self._open:
                    self._link.add(batch.payload)
            replies = self._link.exchange()
        except (HelperGone, OSError):
            self.close()
            self._deaths += 1
            if self._deaths >= _TRIES:
                self._deaths, self._rest_until = 0, real.monotonic() + _REST_SECONDS
                warn_once(f"Events are being lost: {_NO_HELPER}. Run `crumbs doctor`.")
            return []
        lost = []
        for reason in replies:
            self._deaths = 0
            batch = self._settle()
            if reason:
                warn_once(reason)
                lost.append((batch, "the store could not be written"))
        return lost

    def stop_resting(self) -> None:
        """Let the next `pump` try a new helper, however often they have failed."""
        self._rest_until = 0.0

    def give_up(self) -> list[Batch]:
        """Leave a helper that does not answer to file what it has got, and return the batches that it never got."""
        unsent = self._link.backlog if self._link else float("inf")
        self.close()
        lost = []
        for batch in reversed([self._settle() for _ in range(len(self._open))]):
            if unsent > 0:
                lost.append(batch)
            unsent -= HEADER_BYTES + len(batch.payload)
        return lost

    def close(self) -> None:
        """Let go of the helper."""
        if self._link:
            self._link.close()
        self._link = None

    def _settle(self) -> Batch:
        batch = self._open.popleft()
        self.settled += 1
        self.held_bytes -= len(batch.payload)
        return batch
