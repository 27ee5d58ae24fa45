"""Which bundles may go, and in what order."""

from collections import Counter
from collections.abc import Iterable, Set
from enum import IntEnum
from typing import NamedTuple

from crumbs_core.model.naming import message_shape
from crumbs_core.model.overview import Overview
from crumbs_mcp._debugging.baseline.peers import ENOUGH_PEERS, MAX_PEERS

_REPEATS_KEPT = 3
_OPERATIONS_WITH_PEERS = 1000
"""Where every URL is an operation of its own, peers for them all would fill the store."""


class Worth(IntEnum):
    """The lowest go first, and of equals the oldest."""

    PASSING = 0
    SPARE_PEER = 1
    REPEATED_FAILURE = 2
    FAILURE = 3
    LAST_PEER = 4
    NEWEST_FAILURE = 5


class Stored(NamedTuple):
    id: str
    overview: Overview
    size: int
    """The file's length when the overview was made."""


class Candidate(NamedTuple):
    worth: Worth
    ended: float
    id: str
    status: str
    size: int


def candidates(
    newest_first: Iterable[Stored], shared: Set[str], received: Set[str], include: Set[str]
) -> tuple[list[Candidate], Counter[str]]:
    """The bundles that may go, in that order, and how many must stay for each reason."""
    found: list[Candidate] = []
    spared: Counter[str] = Counter()
    ranks = _Ranks()
    for cid, overview, size in newest_first:
        worth = ranks.worth(overview)
        reasons = {
            "tagged": overview.tags,
            "shared": cid in shared,
            "imported": overview.imported or cid in received,
            "agents": overview.agent or overview.conversation,
            "peers": worth is Worth.LAST_PEER,
        }
        if reason := next((name for name, holds in reasons.items() if holds and name not in include), None):
            spared[reason] += 1
        else:
            found.append(Candidate(worth, overview.ended, cid, overview.status, size))
    return sorted(found), spared


class _Ranks:
    def __init__(self) -> None:
        self._passes: Counter[tuple[str | None, str]] = Counter()
        self._failures: Counter[str] = Counter()
        self._failed = False

    def worth(self, overview: Overview) -> Worth:
        """Asked for the newest bundle first. A run that never finished may be a crash, and counts as a failure."""
        if overview.status == "failed" and not self._failed:
            self._failed = True
            self._failures[overview.signature or ""] += 1
            return Worth.NEWEST_FAILURE
        if overview.status != "ok":
            self._failures[signature := overview.signature or f"{overview.service}|{overview.operation}"] += 1
            return Worth.FAILURE if self._failures[signature] <= _REPEATS_KEPT else Worth.REPEATED_FAILURE
        operation = overview.service, _operation(overview)
        if operation not in self._passes and len(self._passes) >= _OPERATIONS_WITH_PEERS:
            return Worth.PASSING
        self._passes[operation] += 1
        if self._passes[operation] <= ENOUGH_PEERS:
            return Worth.LAST_PEER
        return Worth.SPARE_PEER if self._passes[operation] <= MAX_PEERS else Worth.PASSING


def _operation(overview: Overview) -> str:
    """`job 17` and `job 18` are one operation, and so are a service's deploys. A route has no ids left in it."""
    if overview.name.startswith("deploy "):
        return "deploy"
    return overview.operation if "/" in overview.operation else message_shape(overview.operation)
