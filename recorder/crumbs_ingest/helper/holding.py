"""Holds events back briefly, so that a secret is masked also in the events that came just before it was known.

An event waits until its request, test, task or agent run has ended, or for `HOLD_SECONDS`.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from crumbs_core.model.draft import Draft, is_run

HOLD_SECONDS = 2.0
_MAX_EVENTS = 50_000


@dataclass(eq=False)
class PendingAck:
    """The state of one batch: how many of its events are still held, and why any was not stored."""

    held: int = 0
    error: str = ""
    is_flush: bool = False
    wait: float | None = None


class HeldEvents(NamedTuple):
    """The events of one batch that belong to one bundle."""

    drafts: list[Draft]
    ack: PendingAck
    due: float


@dataclass
class _HeldBundle:
    groups: deque[HeldEvents] = field(default_factory=deque)
    previewed: int = 0
    """How many of the groups, from the first, have been handed out as a preview."""
    ended: int = 0
    """How many of the groups, from the first, are due because an operation has ended."""


class Released(NamedTuple):
    """The events to write now. `preview` has the later events of their bundles, whose secrets are learnt first."""

    groups: list[HeldEvents]
    preview: list[Draft]


class HoldBuffer:
    """The events for one store that are not written yet. Each bundle's keep their order."""

    def __init__(self) -> None:
        self._bundles: dict[str, _HeldBundle] = {}
        self._open: dict[str, set[str]] = {}
        """For each bundle, the ids of the operations that are known to be open."""
        self._count = 0

    def add(self, drafts: list[Draft], ack: PendingAck, now: float) -> None:
        """Take in the events of a batch."""
        ack.held += len(drafts)
        self._count += len(drafts)
        by_bundle: defaultdict[str, list[Draft]] = defaultdict(list)
        ended = set()
        for draft in drafts:
            by_bundle[draft["cid"]].append(draft)
            if is_run(draft) and self._ends_run(draft):
                ended.add(draft["cid"])
        for cid, own in by_bundle.items():
            bundle = self._bundles.setdefault(cid, _HeldBundle())
            bundle.groups.append(HeldEvents(own, ack, now + HOLD_SECONDS))
            if cid in ended:  # an operation is queued when it begins, so its events can follow it in the batch
                bundle.ended = len(bundle.groups)

    def due(self) -> float | None:
        """When `release` next has something to give; None if nothing is held."""
        if self._count > _MAX_EVENTS or any(bundle.ended for bundle in self._bundles.values()):
            return 0.0
        return min((bundle.groups[0].due for bundle in self._bundles.values()), default=None)

    def release(self, now: float, *, everything: bool) -> Released:
        """Remove and return the events that have waited long enough."""
        everything = everything or self._count > _MAX_EVENTS
        released = Released([], [])
        for cid, bundle in list(self._bundles.items()):
            count = 0
            while bundle.groups and (everything or count < bundle.ended or bundle.groups[0].due <= now):
                released.groups.append(bundle.groups.popleft())
                count += 1
            if not bundle.groups:
                del self._bundles[cid]
            elif count:
                for group in list(bundle.groups)[max(0, bundle.previewed - count) :]:
                    released.preview.extend(group.drafts)
                bundle.previewed, bundle.ended = len(bundle.groups), 0
        self._count -= sum(len(group.drafts) for group in released.groups)
        return released

    def _ends_run(self, operation: Draft) -> bool:
        """Whether an operation has ended, and no other of its bundle, such as the request that called it, goes on."""
        cid = operation["cid"]
        open_ids = self._open.setdefault(cid, set())
        if operation.get("phase"):
            open_ids.add(operation["id"])
            return False
        open_ids.discard(operation["id"])
        if not open_ids:
            del self._open[cid]
        return not open_ids
