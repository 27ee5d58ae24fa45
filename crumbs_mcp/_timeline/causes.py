"""Follows parents and links from an event, back or forward, through any number of bundles."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import link_key
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._source import Source

MAX_EVENTS = 20_000
MAX_LINKING_BUNDLES = 200


class Node(NamedTuple):
    bundle: Bundle
    event: Event


class Graph:
    """The causes that were recorded. What cannot be followed is noted in `problems`."""

    def __init__(self, source: Source, start: Node) -> None:
        self.start = start
        self.problems: dict[str, None] = {}
        self._source = source
        self._linking: dict[str, dict[str, list[Node]]] = {}
        self._shorts: dict[str, str] = {}
        self._opened: set[str] = set()

    def cite(self, node: Node) -> str:
        """`e7`, or `9c01d2aa:e7` in another bundle than the start's."""
        return ("" if node.bundle is self.start.bundle else f"{self.short(node)}:") + f"e{node.event.seq}"

    def short(self, node: Node) -> str:
        if node.bundle.id not in self._shorts:
            self._shorts[node.bundle.id] = self._source.short(node.bundle.id)
        return self._shorts[node.bundle.id]

    def causes(self, node: Node) -> list[Node]:
        """The parent, then the links."""
        return [cause for _, _, cause in self._named(node) if cause]

    def back(self) -> dict[Node, int]:
        """All that led to the start, each with its distance, causes before their effects."""
        found = self._reach(self.causes)
        for node in (self.start, *found):
            for cid, wanted, cause in self._named(node):
                if not cause:
                    self.problems[self._missing(node, cid, wanted)] = None
        return {node: found[node] for node in self._in_order(found)}

    def forward(self) -> dict[Node, int]:
        """All that followed from the start, as in `back`."""
        found = self._reach(self._effects)
        if self._source.index_incomplete:
            self.problems["Note: the index is being rebuilt, so consequences in other bundles may be missing."] = None
        return {node: found[node] for node in self._in_order(found)}

    def _named(self, node: Node) -> Iterator[tuple[str, str, Node | None]]:
        parent = [(node.bundle.id, node.event.parent)] if node.event.parent else []
        for cid, wanted in dict.fromkeys([*parent, *node.event.links]):
            bundle = self._source.other(cid)
            event = bundle.by_id.get(wanted) if bundle else None
            yield cid, wanted, Node(bundle, event) if bundle and event else None

    def _missing(self, node: Node, cid: str, wanted: str) -> str:
        if not self._source.other(cid):
            return f"Missing: a cause of {self.cite(node)} is in bundle {quote(cid, 40)}, which is not in the store."
        role = "the parent" if wanted == node.event.parent else "a cause"
        return f"Missing: {role} of {self.cite(node)}, {quote(wanted, 40)}, was not recorded or has not arrived."

    def _effects(self, node: Node) -> list[Node]:
        bundle = node.bundle
        if bundle.id not in self._linking:
            self._linking[bundle.id] = defaultdict(list)
            for other in (bundle, *self._linking_bundles(bundle)):
                for event in other.events:
                    for cid, wanted in event.links:
                        if cid == bundle.id:
                            self._linking[cid][wanted].append(Node(other, event))
        children = [Node(bundle, child) for child in bundle.children(node.event)]
        return children + self._linking[bundle.id].get(node.event.id, [])

    def _linking_bundles(self, bundle: Bundle) -> Iterator[Bundle]:
        references = self._source.references(link_key(bundle.id), oldest_first=True)
        for cid in dict.fromkeys(reference.bundle for reference in references if reference.bundle != bundle.id):
            if cid not in self._opened and len(self._opened) >= MAX_LINKING_BUNDLES:
                self.problems[f"Note: consequences were followed into {MAX_LINKING_BUNDLES} bundles only."] = None
                return
            self._opened.add(cid)
            if other := self._source.other(cid):
                yield other

    def _reach(self, neighbours: Callable[[Node], list[Node]]) -> dict[Node, int]:
        found = {self.start: 0}
        pending = [self.start]
        for node in pending:
            if len(found) > MAX_EVENTS:
                self.problems[f"Note: only the nearest {phrases.count(MAX_EVENTS, 'event')} were followed."] = None
                break
            for other in neighbours(node):
                if other not in found:
                    found[other] = found[node] + 1
                    pending.append(other)
        return dict(islice(found.items(), 1, MAX_EVENTS + 1))

    def _in_order(self, found: dict[Node, int]) -> list[Node]:
        """By time where the causes leave a choice. Clocks differ between services, so time alone will not do."""
        nodes = sorted([self.start, *found], key=lambda node: (node.event.ts, node.event.seq))
        places = {node: place for place, node in enumerate(nodes)}
        sorter = TopologicalSorter({places[n]: [places[c] for c in self.causes(n) if c in places] for n in nodes})
        try:
            sorter.prepare()
        except CycleError as error:
            circle = sorted(set(error.args[1]))
            listed = ", ".join(self.cite(nodes[place]) for place in circle[:5]) + (" and more" if circle[5:] else "")
            what = f"{listed} name one another as causes" if circle[1:] else f"{listed} names itself as its cause"
            self.problems[f"Cycle: {what}, so the order is by time."] = None
            return [node for node in nodes if node in found]
        ordered: list[Node] = []
        ready: list[int] = []
        while sorter.is_active():
            for place in sorter.get_ready():
                heapq.heappush(ready, place)
            sorter.done(place := heapq.heappop(ready))
            ordered.append(nodes[place])
        return [node for node in ordered if node in found]
