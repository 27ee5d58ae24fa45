"""Sends a process's spool in a thread, so that no writer waits for the server."""

import math
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crumbs_core.storage.remote.errors import Busy, RemoteError, Unreachable

if TYPE_CHECKING:  # a helper that sends nothing imports this module too
    from crumbs_core.storage.remote.delivery import Delivery
    from crumbs_core.storage.remote.spool import Spool

EXIT_SECONDS = 2.0
"""How long a process that is ending waits for the server's word."""
POLL_SECONDS = 0.005
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_RETRY_AFTER = 0.25, 10.0, 300.0
_IDLE_SECONDS = 30.0
"""How soon an idle process looks for what others have left."""
_QUIET_OUTAGE_SECONDS = 10.0


@dataclass
class Wait:
    """Someone waits for the server's word on the batches up to `ticket`."""

    ticket: int
    began: float
    seconds: float
    patient: bool
    """Whether to wait through a failure that may pass, and for a server that was silent before."""
    extended_at: float = 0.0
    """If it is later than `began`, the seconds count from then."""


class Outbox:
    """Any thread may add and wait. `spools` gives all that this token may deliver, with the own one last."""

    def __init__(self, delivery: "Delivery", spool: "Spool", spools: Callable[[], list["Spool"]]) -> None:
        self.spool = spool
        self._spools = spools
        self._delivery = delivery
        self.ticket = 1
        """Stands for all batches so far. The first stands for those that other processes have left."""
        self._sent = 0
        self._adding = threading.Lock()
        self._wakeup = threading.Event()
        self._lost_before = spool.losses().events
        self._wants_greeting = False
        self._wanted_at = self._hurry_until = self._not_before = 0.0
        self._failure: Exception | None = None
        self._failing_since = self._failed_try_began = 0.0
        self._try_began = math.inf
        self._was_missed = False
        self._said: set[str] = set()
        threading.Thread(target=self._run, name="crumbs-send", daemon=True).start()

    def add(self, lines: list[bytes]) -> None:
        """Spool a batch, and have it sent. Raises `StoreError`."""
        with self._adding:
            self.spool.add(lines)
            self.ticket += 1
        self._wakeup.set()

    def greet(self) -> None:
        """Try the server now, so that a wrong token is known before the first event."""
        self._wants_greeting = True
        self._wakeup.set()

    def begin_wait(self, seconds: float, *, patient: bool) -> Wait:
        """Try the server at once, unless it has asked for a pause."""
        wait = Wait(self.ticket, time.monotonic(), seconds, patient)
        self._hurry_until = max(self._hurry_until, wait.began + seconds if patient else 0.0)
        self._wanted_at = wait.began
        self._wakeup.set()
        return wait

    def is_over(self, wait: Wait) -> bool:
        """Whether the server has the batches, or waiting on is of no use."""
        if self._sent >= wait.ticket:
            return True
        silent_since = math.inf if wait.patient else max(self._try_began, self._delivery.moved_at)
        deadline, failure = min(max(wait.began, wait.extended_at), silent_since) + wait.seconds, self._failure
        is_over = time.monotonic() >= deadline or self._not_before >= deadline
        if failure and self._failed_try_began >= wait.began:
            may_pass = isinstance(failure, Unreachable | Busy) and wait.began - self._failing_since < wait.seconds
            is_over = is_over or not (may_pass and (wait.patient or isinstance(failure, Busy)))
        self._was_missed = self._was_missed or (is_over and wait.seconds > 0)
        return is_over

    def is_confirmed(self, ticket: int, *, forgive: bool = False) -> bool:
        """Whether the server has all up to a ticket. After a loss it has not, until a call with `forgive` said so."""
        if self._sent < ticket:
            return False
        lost, before = self.spool.losses().events, self._lost_before
        self._lost_before = lost if forgive else before
        return lost == before

    @property
    def has_failed(self) -> bool:
        """Whether the last try failed."""
        return self._failure is not None

    def finish(self, silence: float, at_most: float = math.inf) -> bool:
        """Wait while batches keep leaving, with up to `silence` seconds between them. Return whether all have."""
        wait = self.begin_wait(silence, patient=False)
        latest_start = wait.began + at_most - silence
        while not self.is_over(wait):
            time.sleep(POLL_SECONDS)
            wait.extended_at = min(self._delivery.moved_at, latest_start)
        return self._sent >= wait.ticket

    def warning(self) -> str:
        """Return something that the user has not been told yet, if there is anything. A brief outage is not."""
        for topic, message in self._troubles().items():
            if message and topic not in self._said:
                self._said.add(topic)
                return message
        return ""

    def _troubles(self) -> dict[str, str]:
        failure, troubles = self._failure, {"refusal": self._delivery.refusal}
        place = "memory, since no folder can be written" if self.spool.is_in_memory else self.spool.folder.parent
        waiting = f"Events wait in {place}."
        if failure and not isinstance(failure, Unreachable | Busy):
            troubles[type(failure).__name__] = f"{_describe(failure)} {waiting}"
        elif failure and (self._was_missed or time.monotonic() - self._failing_since > _QUIET_OUTAGE_SECONDS):
            troubles["away"] = f"{failure} {waiting}"
        elif self._was_missed and self._sent < self.ticket:
            troubles["away"] = f"The Crumbs server at {self.spool.url} has not answered yet. {waiting}"
        if "full" not in self._said and self._sent < self.ticket and self.spool.losses().events > self._lost_before:
            troubles["full"] = "" if self._delivery.refusal else self._full()
        return troubles

    def _full(self) -> str:
        return (
            f"The spool in {self.spool.folder.parent} has dropped events, the oldest runs without a failure first. "
            "CRUMBS_SPOOL_SIZE sets its size."
        )

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            self._wakeup.clear()
            began = self._try_began = time.monotonic()
            ticket = self.ticket
            try:
                self._deliver()
            except Exception as error:
                self._failing_since = self._failing_since if self._failure else began
                self._failure, self._failed_try_began, self._try_began = error, began, math.inf
                self._back_off(error, pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
            else:
                self._failure, self._was_missed, self._sent, pause = None, False, ticket, _FIRST_PAUSE
                self._try_began = math.inf
                self._wakeup.wait(_IDLE_SECONDS)

    def _deliver(self) -> None:
        for spool in self._spools():
            self._delivery.empty(spool)
        if self._wants_greeting:
            self._delivery.greet()
            self._wants_greeting = False

    def _back_off(self, error: Exception, pause: float) -> None:
        now = time.monotonic()
        if isinstance(error, Busy) and error.retry_after:
            self._not_before = now + min(error.retry_after, _LONGEST_RETRY_AFTER)
        elif isinstance(error, Busy):
            self._not_before = now + _FIRST_PAUSE
        retry_at = now + (_FIRST_PAUSE if now < self._hurry_until else pause) * random.uniform(0.5, 1)
        while True:
            self._wakeup.clear()
            is_wanted = self._wanted_at > self._failed_try_began
            if (left := max(0.0 if is_wanted else retry_at, self._not_before) - time.monotonic()) <= 0:
                return
            self._wakeup.wait(left)


def _describe(failure: Exception) -> str:
    if isinstance(failure, RemoteError):
        return str(failure)
    if isinstance(failure, OSError):
        return f"The spool cannot be read: {failure}."
    return f"Sending has failed by a fault in Crumbs ({type(failure).__name__}). Please report it."
