"""Follows parents and links from an event, back or forward, through any number of bundles."""

import heapq
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import link_key
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._source import Source

MAX_EVENTS = 20_000
MAX_LINKING_BUNDLES = 200


class Node(NamedTuple):
    bundle: Bundle
    event: Event


@dataclass(frozen=True)
class MissingCause:
    effect: Node
    cid: str
    id: str
    has_bundle: bool


@dataclass(frozen=True)
class Cycle:
    nodes: tuple[Node, ...]


class Limit(Enum):
    """What kept a search from being complete."""

    INDEX = auto()
    BUNDLES = auto()
    EVENTS = auto()


class CauseGraph:
    """The recorded causes around one event. What cannot be followed is added to `problems`."""

    def __init__(self, source: Source, start: Node) -> None:
        self.source = source
        self.start = start
        self.problems: list[MissingCause | Cycle | Limit] = []
        self._links_into: dict[str, dict[str, list[Node]]] = {}
        """For each bundle, by the id of an event in it, the events that link to that one."""
        self._linking_bundles: set[str] = set()

    def causes(self, node: Node) -> list[Node]:
        """Return an event's parent, and then the events that it links to."""
        return [cause for cid, event_id in _cause_ids(node) if (cause := self._node(cid, event_id))]

    def back(self) -> dict[Node, int]:
        """Return all that led to the start, each with its distance. Causes come before their effects."""
        found = self._reach(self._causes_of_all)
        for node in (self.start, *found):
            for cid, event_id in _cause_ids(node):
                if not self._node(cid, event_id):
                    self.problems.append(MissingCause(node, cid, event_id, self.source.other(cid) is not None))
        return {node: found[node] for node in self._in_order(found)}

    def forward(self) -> dict[Node, int]:
        """Return all that followed from the start, in the same form as `back`."""
        found = self._reach(self._effects_of_all)
        if self.source.index_incomplete:
            self.problems.append(Limit.INDEX)
        return {node: found[node] for node in self._in_order(found)}

    def _node(self, cid: str, event_id: str) -> Node | None:
        bundle = self.source.other(cid)
        return Node(bundle, bundle.by_id[event_id]) if bundle and event_id in bundle.by_id else None

    def _causes_of_all(self, nodes: list[Node]) -> list[Node]:
        self.source.others({cid for node in nodes for cid, _ in _cause_ids(node)})  # loads them in one call
        return [cause for node in nodes for cause in self.causes(node)]

    def _effects_of_all(self, nodes: list[Node]) -> list[Node]:
        if new := list(dict.fromkeys(bundle for bundle, _ in nodes if bundle.id not in self._links_into)):
            self._find_links_into(new)
        effects = []
        for bundle, event in nodes:
            effects += [Node(bundle, child) for child in bundle.children(event)]
            effects += self._links_into[bundle.id].get(event.id, [])
        return effects

    def _find_links_into(self, bundles: list[Bundle]) -> None:
        found = self.source.lookup([KeyQuery(link_key(bundle.id), oldest_first=True) for bundle in bundles])
        linking = {
            bundle: self._within_limit([reference.bundle for reference in references if reference.bundle != bundle.id])
            for bundle, references in zip(bundles, found, strict=True)
        }
        loaded = self.source.others({cid for ids in linking.values() for cid in ids})
        for bundle, ids in linking.items():
            links = self._links_into[bundle.id] = defaultdict(list)
            for other in (bundle, *(loaded[cid] for cid in ids if cid in loaded)):
                for event in other.events:
                    for cid, event_id in event.links:
                        if cid == bundle.id:
                            links[event_id].append(Node(other, event))

    def _within_limit(self, bundle_ids: list[str]) -> list[str]:
        allowed = []
        for cid in dict.fromkeys(bundle_ids):
            if cid not in self._linking_bundles and len(self._linking_bundles) >= MAX_LINKING_BUNDLES:
                self.problems.append(Limit.BUNDLES)
                break
            self._linking_bundles.add(cid)
            allowed.append(cid)
        return allowed

    def _reach(self, neighbours: Callable[[list[Node]], list[Node]]) -> dict[Node, int]:
        """Search breadth first, a whole level at a time, so that each level needs one call to the store."""
        found, level, distance = {self.start: 0}, [self.start], 0
        while level:
            if len(found) > MAX_EVENTS:
                self.problems.append(Limit.EVENTS)
                break
            distance += 1
            level = [node for node in dict.fromkeys(neighbours(level)) if node not in found]
            found |= dict.fromkeys(level, distance)
        return dict(islice(found.items(), 1, MAX_EVENTS + 1))

    def _in_order(self, found: dict[Node, int]) -> list[Node]:
        """Sort causes before effects, and otherwise by time. Time alone will not do, since services' clocks differ."""
        nodes = sorted([self.start, *found], key=lambda node: (node.event.ts, node.event.seq))
        places = {node: place for place, node in enumerate(nodes)}
        sorter = TopologicalSorter({places[n]: [places[c] for c in self.causes(n) if c in places] for n in nodes})
        try:
            sorter.prepare()
        except CycleError as error:
            self.problems.append(Cycle(tuple(nodes[place] for place in sorted(set(error.args[1])))))
            return [node for node in nodes if node in found]
        ordered: list[Node] = []
        ready: list[int] = []
        while sorter.is_active():
            for place in sorter.get_ready():
                heapq.heappush(ready, place)
            place = heapq.heappop(ready)
            sorter.done(place)
            ordered.append(nodes[place])
        return [node for node in ordered if node in found]


def _cause_ids(node: Node) -> list[tuple[str, str]]:
    """Return the bundle id and event id of an event's parent and links."""
    parent = [(node.bundle.id, node.event.parent)] if node.event.parent else []
    return list(dict.fromkeys([*parent, *node.event.links]))
