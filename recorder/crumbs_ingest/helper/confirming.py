"""Replies to the batches that are written. With a server, they are only in the spool, and a flush waits for more."""

import os
from collections import deque
from typing import NamedTuple

from crumbs_core.storage.interface import Store
from crumbs_core.storage.remote.outbox import EXIT_SECONDS, POLL_SECONDS, Outbox, Wait
from crumbs_core.storage.remote.sending import REPORTED_VARIABLE, SendingStore, open_for_recording, settings_digest
from crumbs_ingest.helper.holding import PendingAck
from crumbs_ingest.helper.messages import Ack

_LINGER_SECONDS = 10.0


class _Written(NamedTuple):
    error: str
    tickets: dict[Outbox, int]
    waits: dict[Outbox, Wait]


class Confirmations:
    """Keeps the replies in order. No call but `linger` waits."""

    def __init__(self) -> None:
        self._outboxes: list[Outbox] = []
        self._written: deque[_Written] = deque()
        self._complaint = ""
        self._is_quiet = os.environ.get(REPORTED_VARIABLE) == settings_digest()

    def open(self, folder: str | None) -> Store:
        """Open the store that a batch names."""
        store, self._complaint = open_for_recording(folder)
        if isinstance(store, SendingStore):
            self._outboxes.append(store.outbox)
        return store

    def greet(self) -> None:
        for outbox in self._outboxes:
            outbox.greet()

    def add(self, ack: PendingAck) -> None:
        """Take a batch whose events have all been written."""
        waits = {}
        if ack.is_flush:
            seconds = EXIT_SECONDS if ack.wait is None else ack.wait
            waits = {outbox: outbox.begin_wait(seconds, patient=ack.wait is not None) for outbox in self._outboxes}
        if ack.is_flush and ack.wait is None:  # the application is ending, and no one waits for the earlier flushes
            for wait in (wait for earlier in self._written for wait in earlier.waits.values()):
                wait.patient, wait.seconds = False, min(wait.seconds, EXIT_SECONDS)
        self._written.append(_Written(ack.error, {outbox: outbox.ticket for outbox in self._outboxes}, waits))

    def due(self, now: float) -> float | None:
        """When to call `take` again; None if no reply is waiting."""
        return now + POLL_SECONDS if self._written else None

    def take(self) -> list[Ack]:
        acks = []
        while self._written and all(outbox.is_over(wait) for outbox, wait in self._written[0].waits.items()):
            error, tickets, waits = self._written.popleft()
            confirmed = [outbox.is_confirmed(ticket, forgive=bool(waits)) for outbox, ticket in tickets.items()]
            acks.append(Ack(error, not all(confirmed), "" if self._is_quiet else self._warning()))
        return acks

    def linger(self) -> None:
        """After the application has gone, send for as long as the server takes what is sent."""
        for outbox in self._outboxes:
            outbox.finish(_LINGER_SECONDS)

    def _warning(self) -> str:
        complaint, self._complaint = self._complaint, ""
        return complaint or next(filter(None, map(Outbox.warning, self._outboxes)), "")
