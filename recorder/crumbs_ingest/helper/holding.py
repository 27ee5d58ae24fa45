"""Holds events back briefly, so that a secret is masked also in the events that came just before it was known.

An event waits until its request, test, task or agent run has ended, or for `HOLD_SECONDS`.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from crumbs_core.model.draft import Draft, is_run

HOLD_SECONDS = 2.0
_MAX_EVENTS = 50_000


@dataclass(eq=False)
class Ticket:
    """The state of one batch from the application: how many of its events are held, and why any was not stored."""

    held: int = 0
    problem: str = ""


class Held(NamedTuple):
    draft: Draft
    ticket: Ticket
    since: float


@dataclass
class _Run:
    events: deque[Held] = field(default_factory=deque)
    previewed: int = 0
    """How many of the events, from the first, have been handed out as a preview."""
    ended: int = 0
    """How many of the events, from the first, came before the end of an operation."""


class Release(NamedTuple):
    """Events to write now, and later events of their bundles, whose secrets are to be learnt first."""

    events: list[Held]
    preview: list[Draft]


class HoldingArea:
    """The events for one store that are not written yet. Each bundle's keep their order."""

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}
        self._open: dict[str, set[str]] = {}
        """For each bundle, the ids of the operations that are known to be under way."""
        self._count = 0

    def add(self, drafts: list[Draft], ticket: Ticket, now: float) -> None:
        """Take in the events of a batch."""
        ticket.held += len(drafts)
        self._count += len(drafts)
        ended = set()
        for draft in drafts:
            if (cid := draft["cid"]) not in self._runs:
                self._runs[cid] = _Run()
            self._runs[cid].events.append(Held(draft, ticket, now))
            if is_run(draft) and self._ends_run(draft):
                ended.add(cid)
        for cid in ended:  # an operation is queued when it begins, so its events can follow it in the batch
            self._runs[cid].ended = len(self._runs[cid].events)

    def due(self) -> float | None:
        """When `release` next has something to give; None if nothing is held."""
        if self._count > _MAX_EVENTS or any(run.ended for run in self._runs.values()):
            return 0.0
        return min((run.events[0].since + HOLD_SECONDS for run in self._runs.values()), default=None)

    def release(self, now: float, *, everything: bool) -> Release:
        """Give up the events that have waited long enough."""
        everything = everything or self._count > _MAX_EVENTS
        release = Release([], [])
        for cid, run in list(self._runs.items()):
            count = 0
            while run.events and (everything or count < run.ended or run.events[0].since + HOLD_SECONDS <= now):
                release.events.append(run.events.popleft())
                count += 1
            if not run.events:
                del self._runs[cid]
            elif count:
                release.preview.extend(held.draft for held in list(run.events)[max(0, run.previewed - count) :])
                run.previewed, run.ended = len(run.events), 0
        self._count -= len(release.events)
        return release

    def _ends_run(self, operation: Draft) -> bool:
        """Whether an operation has ended, and no other of its bundle, such as the request that called it, goes on."""
        cid = operation["cid"]
        under_way = self._open.setdefault(cid, set())
        if operation.get("phase"):
            under_way.add(operation["id"])
            return False
        under_way.discard(operation["id"])
        if not under_way:
            del self._open[cid]
        return not under_way
