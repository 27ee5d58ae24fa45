"""Empties a spool into its server."""

import time
from collections import deque
from contextlib import suppress

from crumbs_core.storage.interface import RedactedEvent
from crumbs_core.storage.remote import batches
from crumbs_core.storage.remote.batches import BadEvent
from crumbs_core.storage.remote.connection import Connection
from crumbs_core.storage.remote.errors import Busy, Rejected
from crumbs_core.storage.remote.spool import DAMAGED, Spool
from crumbs_core.storage.remote.writer import BATCH_BYTES
from crumbs_recorder._shared.ids import digest_id

_BAD_EVENT, _TOO_LARGE, _FAULT = 422, 413, 500
_FAULTS_BEFORE_SPLITTING = 3
_PATIENCE_SECONDS = 30
_TURN_SECONDS = 0.02
_ATTACHMENT_REFUSED = "<dropped: the server does not take an attachment of this size>"


class Delivery:
    """One thread at a time may use it. A batch leaves the spool only after the server has stored it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.events = 0
        """How many events the server has taken from this process."""
        self.moved_at = 0.0
        """When a batch last left a spool, whichever process sent it."""
        self.refusal = ""
        """What the server said of the latest event that it would not take."""
        self._batch_bytes = BATCH_BYTES
        self._faults = 0

    def greet(self) -> None:
        """Raise `RemoteError` unless the server would take events."""
        self._post([])

    def empty(self, spool: Spool) -> None:
        """Return when all that waits now has left the spool. Raises `RemoteError` or `OSError`."""
        waiting = deque(spool.names())
        while waiting:
            with spool.sending() as has_turn:
                if has_turn:
                    self._send_oldest(spool, waiting)
                    continue
            time.sleep(_TURN_SECONDS)
            while waiting and not spool.has(waiting[0]):
                waiting.popleft()
                self.moved_at = time.monotonic()
        self._report_losses(spool)

    def empty_patiently(self, spool: Spool) -> None:
        """As `empty`, but a server that is busy gets the pauses that it asks for, as long as batches keep leaving."""
        began = time.monotonic()
        while True:
            try:
                return self.empty(spool)
            except Busy as error:
                pause = error.retry_after or 1.0
                if time.monotonic() + pause > max(began, self.moved_at) + _PATIENCE_SECONDS:
                    raise
                time.sleep(pause)

    def _send_oldest(self, spool: Spool, waiting: deque[str]) -> None:
        names: list[str] = []
        lines: list[bytes] = []
        size = damaged = 0
        while waiting and size < self._batch_bytes:
            names.append(waiting.popleft())
            own, is_whole = spool.read(names[-1])
            lines += own
            size += sum(map(len, own))
            damaged += not is_whole
        if lines and (refused := self._send(lines)):
            spool.note(lost=refused, reported=refused)
        if damaged:
            spool.note(lost=damaged, reason=DAMAGED)
        spool.remove(names)
        self._faults = 0
        self.moved_at = time.monotonic()

    def _send(self, lines: list[bytes]) -> int:
        """Halve a batch that is refused until the event at fault stands alone. Return how many were given up."""
        try:
            self._post(lines)
        except (Rejected, Busy) as error:
            self._faults += error.status == _FAULT
            is_lasting_fault = error.status == _FAULT and self._faults >= _FAULTS_BEFORE_SPLITTING
            if error.status not in (_BAD_EVENT, _TOO_LARGE) and not is_lasting_fault:
                raise
            if len(lines) == 1:
                self._replace(lines[0], error)
                return 1
            if error.status == _TOO_LARGE:
                self._batch_bytes = min(self._batch_bytes, sum(map(len, lines)) // 2)
            return self._send(lines[: len(lines) // 2]) + self._send(lines[len(lines) // 2 :])
        self.events += len(lines)
        return 0

    def _replace(self, line: bytes, error: Rejected | Busy) -> None:
        """Send what stands in for an event. If that fails too, the server is at fault, and the event is kept."""
        with suppress(BadEvent):
            sent = batches.decode(line)
            if sent.event.attachment and error.status == _TOO_LARGE:
                fields = sent.event.fields | {"attachment": _ATTACHMENT_REFUSED}
                self._send(batches.encode([sent._replace(event=sent.event._replace(fields=fields, attachment=None))]))
            else:
                reason = "it was too large for the server" if error.status == _TOO_LARGE else "the server refused it"
                stand_in = batches.gap(sent.bundle, sent.event, reason, 1)
                batches.check(stand_in)
                self._post(batches.encode([stand_in]))
        self.refusal = f"An event was not stored whole, and its bundle says so. {error}"

    def _report_losses(self, spool: Spool) -> None:
        if (losses := spool.losses()).events <= losses.reported:
            return
        with spool.sending() as has_turn:
            if has_turn and losses == spool.losses():
                lost, bundle = losses.events - losses.reported, digest_id(f"{spool.folder} {losses.time}")
                first = RedactedEvent(bundle, losses.time, losses.labels)
                report = batches.gap(bundle, first, losses.reason, lost)
                self._post(batches.encode([report]))
                spool.note(reported=lost)

    def _post(self, lines: list[bytes]) -> None:
        self._connection.post("append", b"".join(lines), media_type=batches.MEDIA_TYPE)
