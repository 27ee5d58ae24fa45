"""Chooses and reads the bundles of a map. Their number is bounded, whatever the size of the store."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from crumbs_core.model.overview import Overview
from crumbs_core.model.topology import Instance, Topology, Use, topology
from crumbs_core.storage.interface import Entry, Filter
from crumbs_mcp._source import Source

MAX_BUNDLES, MAX_EVENTS = 5000, 100_000
PER_SERVICE = 10
_LISTED_FAILURES = 1000
_LARGEST_SHARE = 0.2
"""No one bundle may take more of `MAX_EVENTS`."""

_known: OrderedDict[Hashable, Topology] = OrderedDict()
"""An open map asks again whenever the store changes. A key names its store, so no store is answered from another."""
_KNOWN_KEPT = 2 * MAX_BUNDLES
_lock = threading.Lock()


@dataclass
class Sample:
    entries: list[Entry]
    """The newest comes first."""
    newest: int | None
    """If some bundles were left out: how many of the newest were all taken."""
    unread: set[str]
    """The bundles that are too large to read. Only their services are known."""


def choose(source: Source, chosen: Filter, services: list[str]) -> Sample:
    """Take all bundles if they fit. Else take some of each service and of each kind, and then the newest."""
    listed = source.reader.entries(chosen, limit=MAX_BUNDLES + 1)
    runs = [entry for entry in listed if not is_coding_run(entry.overview)]
    if len(listed) <= MAX_BUNDLES and sum(map(_cost, runs)) <= MAX_EVENTS:
        return Sample(runs, None, {entry.id for entry in runs if not _cost(entry)})

    failures = source.reader.entries(replace(chosen, status="failed"), limit=_LISTED_FAILURES + 1)
    passing = _by_service(source, chosen, services, listed, len(listed) > MAX_BUNDLES)
    failing = _by_service(
        source, replace(chosen, status="failed"), services, failures, len(failures) > _LISTED_FAILURES
    )
    taken = _Taken()
    for entry in _in_turns([*passing, *failing, *_unlike(failures), *_unlike(runs)]):
        if not is_coding_run(entry.overview):
            taken.add(entry, share=0.5)
    newest = next((place for place, entry in enumerate(runs) if not taken.add(entry, share=1)), len(runs))
    unread = {one for one, entry in taken.entries.items() if not _cost(entry)}
    for first, *_ in passing:  # a service is never left out for want of room
        if not taken.services.issuperset(first.overview.services):
            taken.entries[first.id] = first
            unread.add(first.id)
    entries = sorted(taken.entries.values(), key=lambda entry: (-entry.overview.started, entry.id))
    return Sample([entry for entry in entries if not is_coding_run(entry.overview)], newest, unread)


def read(source: Source, sample: Sample, environment: str | None) -> dict[str, Topology]:
    """Return each bundle's topology. Only the bundles that are new or have grown are loaded."""
    store = weakref.ref(source.store)
    keys = {one: (store, environment, one, overview.events, overview.ended) for one, overview, _ in sample.entries}
    found = {one: _outline(overview) for one, overview, _ in sample.entries if one in sample.unread}
    with _lock:
        found |= {one: _known[key] for one, key in keys.items() if key in _known and one not in found}
    for one, bundle in source.scan([entry for entry in sample.entries if entry.id not in found]):
        if bundle:
            found[one] = topology(bundle, environment)
    with _lock:
        for one in found.keys() - sample.unread:
            _known[keys[one]] = found[one]
            _known.move_to_end(keys[one])
        while len(_known) > _KNOWN_KEPT:
            _known.popitem(last=False)
    return found


def is_coding_run(overview: Overview) -> bool:
    return overview.last_turn is not None


class _Taken:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.services: set[str] = set()
        self._events = 0

    def add(self, entry: Entry, share: float) -> bool:
        """Take a bundle if all that were taken then fit a share of the limits."""
        if entry.id in self.entries:
            return True
        if len(self.entries) >= share * MAX_BUNDLES or self._events + _cost(entry) > share * MAX_EVENTS:
            return False
        self.entries[entry.id] = entry
        self.services.update(entry.overview.services)
        self._events += _cost(entry)
        return True


def _cost(entry: Entry) -> int:
    return entry.overview.events if entry.overview.events <= _LARGEST_SHARE * MAX_EVENTS else 0


def _by_service(
    source: Source, chosen: Filter, services: list[str], listed: list[Entry], has_more: bool
) -> list[list[Entry]]:
    """Return each service's newest bundles. The store is asked only for the services of which too few are listed."""
    found: dict[str, list[Entry]] = {service: [] for service in services}
    for entry in listed:
        for service in entry.overview.services:
            found.setdefault(service, []).append(entry)
    for service, entries in found.items():
        if has_more and len(entries) < PER_SERVICE:
            found[service] = source.reader.entries(replace(chosen, service=service), limit=PER_SERVICE)
    return [entries[:PER_SERVICE] for entries in found.values() if entries]


def _unlike(entries: list[Entry]) -> list[list[Entry]]:
    """Return the newest bundle of each operation, failure and place, since a rare one may make a rare call."""
    kinds: dict[Hashable, list[Entry]] = {}
    for entry in entries:
        one = entry.overview
        kinds.setdefault((one.twins, one.signature, frozenset(one.services), one.host), [entry])
    return list(kinds.values())


def _in_turns(groups: list[list[Entry]]) -> Iterator[Entry]:
    return (entry for turn in zip_longest(*groups) for entry in turn if entry)


def _outline(overview: Overview) -> Topology:
    """Return what is known of a bundle without reading it."""
    others = {Instance(service): Use(False, 1) for service in overview.services if service != overview.service}
    own = Instance(overview.service or "", overview.host or "", overview.container or "")
    return Topology(others | ({own: Use(overview.status == "failed", overview.head)} if own.service else {}))
