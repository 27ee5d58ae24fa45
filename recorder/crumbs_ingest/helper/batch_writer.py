"""Holds the events of a recorder's batches, writes many at a time, and says when each batch is stored."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from crumbs_core.checkout import Checkout
from crumbs_core.errors import CrumbsError
from crumbs_ingest.helper.confirming import Confirmations
from crumbs_ingest.helper.deploys import Deploys
from crumbs_ingest.helper.finishing import Finisher
from crumbs_ingest.helper.holding import HoldBuffer, PendingAck
from crumbs_ingest.helper.messages import Ack, ReceivedBatch
from crumbs_ingest.helper.secret_pipe import command_secrets, secret_sender
from crumbs_ingest.pipeline.env_files import env_file_secrets
from crumbs_ingest.pipeline.known_values import SECRET, fetched_secrets, secrets_in
from crumbs_ingest.pipeline.pipeline import Pipeline

_SECONDS_BETWEEN_WRITES = 0.1
"""Each write is synced, which costs as much for one request as for dozens."""
_SECONDS_IN_HEAVY_TRAFFIC, _MANY_BUNDLES = 0.4, 20
"""After a write to so many bundles, the next waits this long, unless something fails."""


class _Destination(NamedTuple):
    pipeline: Pipeline
    deploys: Deploys
    held: HoldBuffer


class BatchWriter:
    """Writes to whichever store a batch names."""

    def __init__(self, checkout: Callable[[], Checkout]) -> None:
        self.wants_preload = False
        """Only for a server or an agent. No one waits for the bundles of tests, or of a child that only logs."""
        self._may_preload = True
        self._checkout = checkout
        self._destinations: dict[str | None, _Destination] = {}
        self._acks: deque[PendingAck] = deque()
        self.confirmations = Confirmations()
        self._finisher = Finisher()
        self._flushing = False
        self._last_write_at = self._pause = 0.0

    def add(self, batch: ReceivedBatch, now: float) -> None:
        """Take in a batch. Even an empty one opens its store."""
        self._acks.append(ack := PendingAck(is_flush=batch.flush, wait=batch.wait))
        with _reported_to([ack]):
            destination = self._destination(batch.store)
            if not batch.events and not batch.flush:
                self.confirmations.greet()
            drafts = self._finisher.finish(batch.events)
            kinds = {draft["kind"] for draft in drafts}
            self._consider_preload(kinds, batch.flush)
            if "http.client" in kinds:  # now, since a later run may be written before the call is
                pipeline = destination.pipeline
                for call in (draft for draft in drafts if draft["kind"] == "http.client"):
                    pipeline.known_values.add_fetched(fetched_secrets(pipeline.masker.redactor, call))
            destination.deploys.stamp(drafts, batch.release)
            destination.held.add(drafts, ack, now)
            if self._pause > _SECONDS_BETWEEN_WRITES and any(draft.get("status") == "error" for draft in drafts):
                self._pause = _SECONDS_BETWEEN_WRITES
        if batch.flush:
            self.flush()

    def reject(self, error: str) -> None:
        """Queue the reply to a frame that could not be read, behind those to the batches before it."""
        self._acks.append(PendingAck(error=error))

    def flush(self) -> None:
        """Have the next `write` write everything."""
        self._flushing = True

    def due(self) -> float | None:
        """When `write` next has something to do; None if nothing is held or awaited."""
        times = [self._write_due(), self.confirmations.due(time.monotonic())]
        return min((one for one in times if one is not None), default=None)

    def _write_due(self) -> float | None:
        if self._flushing:
            return 0.0
        times = [due for destination in self._destinations.values() if (due := destination.held.due()) is not None]
        return max(min(times), self._last_write_at + self._pause) if times else None

    def write(self, now: float) -> list[Ack]:
        """Write what is due, and return the replies that are ready."""
        if (due := self._write_due()) is not None and due <= now:
            written = 0
            for pipeline, _, held in self._destinations.values():
                groups, preview = held.release(now, everything=self._flushing)
                with _reported_to([group.ack for group in groups]):
                    pipeline.preview(preview)
                    pipeline.write([draft for group in groups for draft in group.drafts])
                for group in groups:
                    group.ack.held -= len(group.drafts)
                written += len(groups)
            self._flushing, self._last_write_at = False, now
            self._pause = _SECONDS_IN_HEAVY_TRAFFIC if written >= _MANY_BUNDLES else _SECONDS_BETWEEN_WRITES
        while self._acks and not self._acks[0].held:
            self.confirmations.add(self._acks.popleft())
        return self.confirmations.take()

    def preload(self) -> None:
        """Use an idle moment to load Presidio, so that the first email address does not delay its bundle."""
        for pipeline, _, _ in self._destinations.values():
            self.wants_preload = self._may_preload = False
            threading.Thread(target=pipeline.masker.redactor.preload, daemon=True).start()

    def _consider_preload(self, kinds: set[str], is_flush: bool) -> None:
        """A server announces itself with an empty batch."""
        self._may_preload = self._may_preload and "test" not in kinds
        is_wanted = bool(kinds - {"log", "db.query"}) if kinds else not is_flush
        self.wants_preload = self._may_preload and (self.wants_preload or is_wanted)

    def _destination(self, store: str | None) -> _Destination:
        if store not in self._destinations:
            pipeline = Pipeline(self.confirmations.open(store))
            redactor, known = pipeline.masker.redactor, pipeline.known_values
            configured = [*secrets_in(redactor, dict(os.environ)), *env_file_secrets(redactor)]
            known.global_secrets = [*configured, *command_secrets()]
            known.on_new_values = send = secret_sender()
            if send:  # this process may have another folder and environment than `crumbs run`
                send(dict.fromkeys(configured, SECRET))
            self._destinations[store] = _Destination(pipeline, Deploys(pipeline, self._checkout()), HoldBuffer())
        return self._destinations[store]


@contextmanager
def _reported_to(acks: list[PendingAck]) -> Iterator[None]:
    """Turn a failure into the error of these acks."""
    try:
        yield
        return
    except CrumbsError as error:
        message = str(error)
    except Exception as error:  # its message might quote what was not redacted
        message = f"Events were lost to a fault in Crumbs ({type(error).__name__}). Please report it."
    for ack in acks:
        ack.error = message
