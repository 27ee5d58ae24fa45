"""Removes the bundles that a store's limits have no room for."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from filelock import FileLock

from crumbs_core.storage.files.reader import FileReader
from crumbs_core.storage.files.removal import remove_bundles
from crumbs_core.storage.files.retirement import retire_segments
from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.files.upkeep import Limits
from crumbs_mcp._admin.export.shares import drop_expired_pages, shares
from crumbs_mcp._admin.retention.choice import Candidate, Stored, Worth, candidates
from crumbs_mcp._admin.retention.usage import Usage

_LEDGER_SHARE = 0.25
_FAILURES_SHARE = 0.1


@dataclass
class Pruned:
    before: Usage
    bundles: list[Candidate] = field(default_factory=list)
    spared: Counter[str] = field(default_factory=Counter)
    short: bool = False
    """Whether the bundles that may go were too few to meet the size."""


def plan(store: FileStore, limits: Limits) -> Pruned:
    """What `prune` would remove. A store that is within its size, and has no limit of age, is only measured."""
    usage = Usage.of(store)
    if limits.age is None and (limits.size is None or not usage.excess(limits.size)):
        return Pruned(usage)
    found, spared = _candidates(store, limits.include)
    usage = Usage.of(store)  # with the index, which may be new
    oldest = float("-inf") if limits.age is None else time.time() - limits.age
    chosen = [bundle for bundle in found if bundle.ended < oldest]
    excess = 0 if limits.size is None else usage.excess(limits.size)
    excess -= sum(usage.freed_by(bundle.size) for bundle in chosen)
    latest = _latest_failures(found, (limits.size or 0) * _FAILURES_SHARE, usage)
    for bundle in found:
        if excess > 0 and bundle.ended >= oldest and bundle.id not in latest:
            chosen.append(bundle)
            excess -= usage.freed_by(bundle.size)
    return Pruned(usage, chosen, spared, excess > 0)


def prune(store: FileStore, limits: Limits) -> Pruned:
    """A bundle that was written to after it was chosen stays. Raises `CrumbsError`."""
    with _alone(store):
        drop_expired_pages(store)
        if limits.size is not None:
            with suppress(OSError):  # on a full disk, the bundles below make room for the next time
                retire_segments(store, int(limits.size * _LEDGER_SHARE))
        pruned = plan(store, limits)
        files = {bundle.id: [path] for bundle in pruned.bundles if (path := store.find(bundle.id))}
        sizes = {bundle.id: bundle.size for bundle in pruned.bundles}
        gone = {change.bundle for change in remove_bundles(store, files, "prune", sizes)}
        pruned.bundles = [bundle for bundle in pruned.bundles if bundle.id in gone]
        if gone:
            _shrink_indexes(store)
        return pruned


def _latest_failures(found: list[Candidate], room: float, usage: Usage) -> set[str]:
    """These stay even in a store that is full of what must be spared: the newest, and those that fit the room."""
    kept = set()
    for bundle in reversed(found):
        if bundle.worth in (Worth.FAILURE, Worth.NEWEST_FAILURE):
            room -= usage.freed_by(bundle.size)
            if room >= 0 or bundle.worth is Worth.NEWEST_FAILURE:
                kept.add(bundle.id)
    return kept


@contextmanager
def _alone(store: FileStore) -> Iterator[None]:
    """Two at once would each remove the whole excess."""
    with store.writing(), FileLock(store.path / "pruning", mode=0o600):
        yield


def _candidates(store: FileStore, include: frozenset[str]) -> tuple[list[Candidate], Counter[str]]:
    shared = {cid for share in shares(store) if share.state == "active" for cid in share.bundles}
    received = {path.stem for path in store.received.glob("*.json")}
    with closing(FileReader(store)) as reader:
        return candidates(map(Stored._make, reader.with_sizes()), shared, received, include)


def _shrink_indexes(store: FileStore) -> None:
    with closing(FileReader(store)) as reader:
        reader.compact_indexes()
