"""Chooses the bundles to prune. The policy is the same for any kind of store."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from crumbs_core.model.baseline import ENOUGH_BASELINE_RUNS, MAX_BASELINE_RUNS
from crumbs_core.model.naming import message_shape, scope
from crumbs_core.model.overview import Overview
from crumbs_core.storage.limits import RetentionLimits

SHARE_FOR_LEDGER = 0.25
"""Beyond this share of the limit, the oldest part of the ledger is retired."""
_REPEATS_KEPT = 3
_OPERATIONS_WITH_PEERS = 1000  # where every URL is an operation of its own, peers for them all would fill the store
_SHARE_FOR_FAILURES = 0.1


class KeepPriority(IntEnum):
    """The lowest is pruned first, and within one priority the oldest."""

    PASSING = 0
    SPARE_PEER = 1
    REPEATED_FAILURE = 2
    FAILURE = 3
    LAST_PEER = 4
    NEWEST_FAILURE = 5


class StoredBundle(NamedTuple):
    id: str
    overview: Overview
    size: int
    """The bytes of its events and attachments."""
    shared: bool
    received: bool


class Candidate(NamedTuple):
    """A bundle that may be pruned. Candidates sort in the order of pruning."""

    priority: KeepPriority
    ended: float
    id: str
    status: str
    size: int


@dataclass
class PruningPlan:
    bundles: list[Candidate] = field(default_factory=list)
    spared: Counter[str] = field(default_factory=Counter)
    """How many bundles must stay, by the reason."""
    over_limit: bool = False
    """Whether the store is still too large without the chosen bundles."""


def rank(newest_first: Iterable[StoredBundle], include: frozenset[str]) -> tuple[list[Candidate], Counter[str]]:
    """The bundles that may be pruned, in that order, and how many must stay for each reason."""
    candidates: list[Candidate] = []
    spared: Counter[str] = Counter()
    priorities = _Priorities()
    for bundle in newest_first:
        overview, priority = bundle.overview, priorities.next(bundle.overview)
        reasons = {
            "tagged": overview.tags,
            "shared": bundle.shared,
            "imported": overview.imported or bundle.received,
            "agents": overview.agent or overview.conversation,
            "peers": priority is KeepPriority.LAST_PEER,
        }
        if reason := next((name for name, applies in reasons.items() if applies and name not in include), None):
            spared[reason] += 1
        else:
            candidates.append(Candidate(priority, overview.ended, bundle.id, overview.status, bundle.size))
    return sorted(candidates), spared


def choose(
    candidates: list[Candidate], limits: RetentionLimits, excess: int, freed_by: Callable[[Candidate], int]
) -> tuple[list[Candidate], int]:
    """The candidates that are too old, then as many more as free `excess` bytes; and the excess that remains."""
    cutoff = float("-inf") if limits.age is None else time.time() - limits.age
    chosen = [bundle for bundle in candidates if bundle.ended < cutoff]
    excess -= sum(map(freed_by, chosen))
    protected = _latest_failures(candidates, (limits.size or 0) * _SHARE_FOR_FAILURES, freed_by)
    for bundle in candidates:
        if excess > 0 and bundle.ended >= cutoff and bundle.id not in protected:
            chosen.append(bundle)
            excess -= freed_by(bundle)
    return chosen, excess


def _latest_failures(candidates: list[Candidate], room: float, freed_by: Callable[[Candidate], int]) -> set[str]:
    """The newest failure, and those that fit the room. They stay even in a store that is full of spared bundles."""
    kept = set()
    for bundle in reversed(candidates):
        if bundle.priority in (KeepPriority.FAILURE, KeepPriority.NEWEST_FAILURE):
            room -= freed_by(bundle)
            if room >= 0 or bundle.priority is KeepPriority.NEWEST_FAILURE:
                kept.add(bundle.id)
    return kept


class _Priorities:
    """Gives each bundle its priority. It must see the newest bundle first."""

    def __init__(self) -> None:
        self._passes: Counter[tuple[str | None, str]] = Counter()
        self._failures: Counter[str] = Counter()
        self._seen_failure = False

    def next(self, overview: Overview) -> KeepPriority:
        if overview.status == "failed" and not self._seen_failure:
            self._seen_failure = True
            self._failures[overview.signature or ""] += 1
            return KeepPriority.NEWEST_FAILURE
        if overview.status != "ok":  # a run that never finished may be a crash, so it counts as a failure
            signature = overview.signature or overview.twins
            self._failures[signature] += 1
            return KeepPriority.FAILURE if self._failures[signature] <= _REPEATS_KEPT else KeepPriority.REPEATED_FAILURE
        operation = scope(overview.service, overview.environment), _operation(overview)
        if operation not in self._passes and len(self._passes) >= _OPERATIONS_WITH_PEERS:
            return KeepPriority.PASSING
        self._passes[operation] += 1
        if self._passes[operation] <= ENOUGH_BASELINE_RUNS:
            return KeepPriority.LAST_PEER
        return KeepPriority.SPARE_PEER if self._passes[operation] <= MAX_BASELINE_RUNS else KeepPriority.PASSING


def _operation(overview: Overview) -> str:
    """`job 17` and `job 18` are one operation, and so are a service's deploys. A route has no ids left in it."""
    if overview.name.startswith("deploy "):
        return "deploy"
    return overview.operation if "/" in overview.operation else message_shape(overview.operation)
