"""Adds up the bundles of one environment: for each node, call and place, the bundles that involve it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from crumbs_core.model.callees import Node
from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_core.model.overview import Overview
from crumbs_core.model.topology import Instance, Topology, Use, note_use, service_node
from crumbs_core.storage.interface import Filter
from crumbs_mcp._map import sample
from crumbs_mcp._map.addresses import Addresses
from crumbs_mcp._source import Source

MAX_SERVICES = 500
MAX_CODING_RUNS = 1000
_MAX_AGENTS = 50
_FOLDED_FROM, _KEPT_UNFOLDED = 8, 5

Uses = dict[str, Use]
"""By bundle."""


class AgentOnHost(NamedTuple):
    agent: str
    host: str


class Survey:
    def __init__(self, source: Source, chosen: Filter) -> None:
        """`chosen` names an environment, and perhaps a range of time."""
        self.environment = None if chosen.environment == NO_ENVIRONMENT else chosen.environment
        known = source.reader.facets(("service", "agent"), MAX_SERVICES)
        self.sample = sample.choose(source, chosen, known["service"])
        self.overviews: dict[str, Overview] = {entry.id: entry.overview for entry in self.sample.entries}
        self.nodes: dict[Node, Uses] = defaultdict(dict)
        self.calls: dict[tuple[Node, Node], Uses] = defaultdict(dict)
        self.hosts: dict[str, Uses] = defaultdict(dict)
        self.hosted: dict[tuple[str, str], Uses] = defaultdict(dict)
        """By host and service."""
        self.containers: dict[Instance, Uses] = defaultdict(dict)
        self.coding_runs: dict[AgentOnHost, Uses] = defaultdict(dict)
        self.has_more_coding_runs = False
        self.versions: dict[str, dict[str, float]] = defaultdict(dict)
        """For each service, when each of its versions was first seen."""
        self.folded: dict[Node, list[Node]] = {}
        """The nodes that stand for many."""

        self._topologies = sample.read(source, self.sample, self.environment)
        self._addresses = Addresses(self._topologies.values(), known["service"])
        for bundle_id, overview in self.overviews.items():
            if found := self._topologies.get(bundle_id):
                self._add_instances(bundle_id, found, overview.started)
                self._add_calls(bundle_id, found)
        self._fold()
        for agent in known["agent"][:_MAX_AGENTS]:
            self._add_coding_runs(source, replace(chosen, environment=None, agent=agent))

    def _add_instances(self, bundle_id: str, found: Topology, started: float) -> None:
        for instance, use in found.instances.items():
            note_use(self.nodes[service_node(instance.service)], bundle_id, use)
            if instance.host or instance.container:
                note_use(self.hosts[instance.host], bundle_id, use)
                note_use(self.hosted[instance.host, instance.service], bundle_id, use)
            if instance.container:
                note_use(self.containers[instance], bundle_id, use)
        for service, version in found.versions.items():
            self.versions[service][version] = started

    def _add_calls(self, bundle_id: str, found: Topology) -> None:
        recorded = {service_node(instance.service) for instance in found.instances}
        for (caller, called), use in (*found.calls.items(), *self._tasks(found)):
            callee = self._addresses.resolve(caller, called)
            note_use(self.calls[caller, callee], bundle_id, use)
            if caller not in recorded:
                note_use(self.nodes[caller], bundle_id, use._replace(failed=False))
            if callee not in recorded:
                note_use(self.nodes[callee], bundle_id, use)

    def _tasks(self, found: Topology) -> Iterator[tuple[tuple[Node, Node], Use]]:
        """A task has a bundle of its own, and only the bundle that queued it knows the caller."""
        for task, use in found.tasks.items():
            origin = self._topologies.get(task.bundle)
            if origin and task.event in origin.queued:
                yield (service_node(origin.queued[task.event]), task.taken_by), use

    def _fold(self) -> None:
        """Let one node stand for the rest, where one service alone calls many of a kind, as a crawler does."""
        ends: dict[Node, list[tuple[Node, Node]]] = defaultdict(list)
        for call in self.calls:
            for node in call:
                ends[node].append(call)
        groups: dict[tuple[Node, Node], list[Node]] = defaultdict(list)
        for node, ((caller, callee), *others) in ends.items():
            if node == callee and node.kind != "service" and not others:
                groups[caller, Node(node.kind, "", "folded", caller.name)].append(node)
        for (caller, folded), nodes in groups.items():
            if len(nodes) < _FOLDED_FROM:
                continue
            nodes.sort(key=lambda node: (-failures(self.nodes[node]), -len(self.nodes[node]), node))
            self.folded[folded] = nodes[_KEPT_UNFOLDED:]
            for node in self.folded[folded]:
                del self.nodes[node]
                for bundle_id, use in self.calls.pop((caller, node)).items():
                    note_use(self.nodes[folded], bundle_id, use)
            self.calls[caller, folded] = self.nodes[folded]

    def _add_coding_runs(self, source: Source, chosen: Filter) -> None:
        """A coding run belongs to a host, and to no environment."""
        entries = source.reader.entries(chosen, limit=MAX_CODING_RUNS + 1)
        for place, (bundle_id, overview, _) in enumerate(entries):
            if not sample.is_coding_run(overview):
                continue
            if place == MAX_CODING_RUNS:
                self.has_more_coding_runs = True
                break
            use, host = Use(overview.status == "failed", overview.head), overview.host or ""
            self.overviews[bundle_id] = overview
            self.coding_runs[AgentOnHost(chosen.agent or "", host)][bundle_id] = self.hosts[host][bundle_id] = use


def failures(uses: Uses) -> int:
    return sum(use.failed for use in uses.values())
