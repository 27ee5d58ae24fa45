"""Finishes the events that an application hands over, and writes them in groups."""

import marshal
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from crumbs_core.checkout import Checkout
from crumbs_core.errors import CrumbsError
from crumbs_core.parsing.bodies import decode_bodies
from crumbs_core.storage.files.layout import Store
from crumbs_ingest.helper.deploys import Deploys
from crumbs_ingest.helper.holding import HoldingArea, Ticket
from crumbs_ingest.helper.secret_pipe import command_secrets, secret_sender
from crumbs_ingest.otlp.recorded import TraceJoiner
from crumbs_ingest.pipeline.masking import secrets_in
from crumbs_ingest.pipeline.writer import Writer

_SECONDS_BETWEEN_GROUPS = 0.1
"""Each group is synced, which costs as much for one request as for dozens."""


class _Destination(NamedTuple):
    writer: Writer
    deploys: Deploys
    held: HoldingArea


class BatchWriter:
    """Writes to whichever store a batch names."""

    def __init__(self, checkout: Callable[[], Checkout]) -> None:
        self.preloaded = False
        self._checkout = checkout
        self._destinations: dict[str, _Destination] = {}
        self._tickets: deque[Ticket] = deque()
        self._joiner = TraceJoiner()
        self._flushing = False
        self._next_group = 0.0

    def add(self, store: str, events: list[bytes], release: str | None, now: float) -> None:
        """Take in a batch. One with no events is a flush, after which nothing that came before it is held back."""
        self._tickets.append(ticket := Ticket())
        if not events:
            self.flush()
            return
        with _reported_to([ticket]):
            destination = self._destination(store)
            drafts = [decode_bodies(draft) for draft in self._joiner.join(filter(None, map(marshal.loads, events)))]
            destination.deploys.stamp(drafts, release)
            destination.held.add(drafts, ticket, now)

    def flush(self) -> None:
        """Have the next `write` write everything."""
        self._flushing = True

    def due(self) -> float | None:
        """When `write` next has something to do; None if nothing is held."""
        if self._flushing:
            return 0.0
        times = [time for destination in self._destinations.values() if (time := destination.held.due()) is not None]
        return max(min(times), self._next_group) if times else None

    def write(self, now: float) -> list[str]:
        """Write what is due. Returns a reply for each batch that this completes: empty, or why it is not stored."""
        if (due := self.due()) is not None and due <= now:
            for writer, _, held in self._destinations.values():
                events, preview = held.release(now, everything=self._flushing)
                with _reported_to([event.ticket for event in events]):
                    writer.preview(preview)
                    writer.write([event.draft for event in events])
                for event in events:
                    event.ticket.held -= 1
            self._flushing, self._next_group = False, now + _SECONDS_BETWEEN_GROUPS
        replies = []
        while self._tickets and not self._tickets[0].held:
            replies.append(self._tickets.popleft().problem)
        return replies

    def preload(self) -> None:
        """Use an idle moment to load Presidio, so that the first email address does not delay its bundle."""
        for writer, _, _ in self._destinations.values():
            self.preloaded = True
            threading.Thread(target=writer.masker.redactor.preload, daemon=True).start()

    def _destination(self, store: str) -> _Destination:
        if store not in self._destinations:
            writer = Writer(Store(store))
            writer.memory.standing = [*secrets_in(writer.masker.redactor, dict(os.environ)), *command_secrets()]
            writer.memory.on_learnt = secret_sender()
            self._destinations[store] = _Destination(writer, Deploys(writer, self._checkout()), HoldingArea())
        return self._destinations[store]


@contextmanager
def _reported_to(tickets: list[Ticket]) -> Iterator[None]:
    """Turn a failure into the reply to some batches."""
    try:
        yield
        return
    except CrumbsError as error:
        problem = str(error)
    except Exception as error:  # its message might quote what was not redacted
        problem = f"Events were lost to a fault in Crumbs ({type(error).__name__}). Please report it."
    for ticket in tickets:
        ticket.problem = problem
