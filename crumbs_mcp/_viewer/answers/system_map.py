"""The map of one environment, and the bundles behind each of its parts. Times are in epoch milliseconds."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import blake2b

from crumbs_core.model.callees import Node, NodeKind
from crumbs_core.model.keys import deploy_key
from crumbs_core.model.kinds import Deploy
from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_core.model.topology import service_node
from crumbs_core.storage.interface import Filter, KeyQuery
from crumbs_mcp._map.sample import is_coding_run
from crumbs_mcp._map.survey import Survey, Uses, failures
from crumbs_mcp._queries.filters import read_filters
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.cards import BundleCard, card
from crumbs_mcp._viewer.answers.library import PAGE_SIZE

_MAX_HOSTS, _MAX_CONTAINERS, _MAX_FOLDED_NAMES = 300, 30, 50
_NEWEST_LOOKED_AT = 50


@dataclass
class Counted:
    """A part of the map, with the number of bundles that involve it and the number in which it failed."""

    id: str
    bundles: int
    failed: int


@dataclass
class Named(Counted):
    name: str


@dataclass
class MapDeploy:
    version: str
    time: float | None
    """It is None if no other version was seen before."""
    subject: str = ""
    bundle: str | None = None
    """That of the deploy's own event. Without one, `time` is that of the first run of this version."""


@dataclass
class MapNode(Named):
    kind: NodeKind
    system: str
    within: str
    deploy: MapDeploy | None
    stands_for: int
    """If it is not 0, the node stands for so many, of which `folded` names some."""
    folded: list[str]


@dataclass
class MapCall(Counted):
    caller: str
    callee: str


@dataclass
class HostedService(Named):
    node: str
    containers: list[Named]
    container_count: int


@dataclass
class MapHost(Named):
    services: list[HostedService]
    agents: list[Named]


@dataclass
class Coverage:
    bundles: int
    oldest: float | None
    latest: float | None
    newest: int | None
    """If some bundles were left out: how many of the newest are all counted."""
    unread: int
    has_more_coding_runs: bool


@dataclass
class SystemMap:
    environment: str
    nodes: list[MapNode]
    calls: list[MapCall]
    hosts: list[MapHost]
    host_count: int
    coverage: Coverage


@dataclass
class BundleOnMap:
    bundle: BundleCard
    failed_here: bool
    seq: int


@dataclass
class BundlesOnMap:
    bundles: list[BundleOnMap]
    cursor: str | None


def system_map(source: Source, environment: str = "", since: str = "", until: str = "") -> SystemMap:
    chosen = _filter(source, environment, since, until)
    survey = Survey(source, chosen)
    deploys = _deploys(source, survey, chosen.until)
    nodes = [_node(survey, node, deploys) for node in sorted(survey.nodes)]
    calls = [MapCall(*_counts(call, survey.calls[call]), *map(_id, call)) for call in sorted(survey.calls)]
    sample = survey.sample
    times = [1000 * entry.overview.started for entry in sample.entries]
    coverage = Coverage(
        len(sample.entries),
        min(times, default=None),
        max(times, default=None),
        sample.newest,
        len(sample.unread),
        survey.has_more_coding_runs,
    )
    return SystemMap(chosen.environment or "", nodes, calls, _hosts(survey), len(survey.hosts.keys() - {""}), coverage)


def bundles_on_map(
    source: Source, on: str, environment: str = "", since: str = "", until: str = "", cursor: str = ""
) -> BundlesOnMap:
    """Return the bundles that one part of the map counts: first those in which it failed, and then by age."""
    survey = Survey(source, _filter(source, environment, since, until))
    parts = (survey.nodes, survey.calls, survey.hosts, survey.hosted, survey.containers, survey.coding_runs)
    uses = next((uses for part in parts for key, uses in part.items() if _id(key) == on), {})
    ids = sorted(uses, key=lambda one: (not uses[one].failed, -survey.overviews[one].started, one))
    start = ids.index(cursor) if cursor in uses else 0
    shown, following = ids[start : start + PAGE_SIZE], ids[start + PAGE_SIZE :]
    rows = [BundleOnMap(card(one, survey.overviews[one]), *uses[one]) for one in shown]
    return BundlesOnMap(rows, next(iter(following), None))


def _filter(source: Source, environment: str, since: str, until: str) -> Filter:
    """Unless an environment is named, it is that of the newest run."""
    if not environment:
        newest = (entry.overview for entry in source.reader.entries(Filter(), limit=_NEWEST_LOOKED_AT))
        environment = next((one.environment for one in newest if not is_coding_run(one)), None) or NO_ENVIRONMENT
    return read_filters({"environment": environment, "since": since, "until": until})


def _id(key: object) -> str:
    return blake2b(ascii(key).encode(), digest_size=8).hexdigest()


def _counts(key: object, uses: Uses) -> tuple[str, int, int]:
    return _id(key), len(uses), failures(uses)


def _node(survey: Survey, node: Node, deploys: dict[Node, MapDeploy]) -> MapNode:
    folded = survey.folded.get(node, [])
    return MapNode(
        *_counts(node, survey.nodes[node]),
        name=node.name,
        kind=node.kind,
        system="" if folded else node.system,
        within="" if folded else node.within,
        deploy=deploys.get(node),
        stands_for=len(folded),
        folded=[one.name for one in folded[:_MAX_FOLDED_NAMES]],
    )


def _deploys(source: Source, survey: Survey, until: float | None) -> dict[Node, MapDeploy]:
    """Return each service's latest deploy, however old, unless its runs show a later version than that."""
    found = {}
    for service, versions in survey.versions.items():
        version = max(versions, key=versions.__getitem__)
        found[service_node(service)] = MapDeploy(version, 1000 * versions[version] if len(versions) > 1 else None)
    services = [node.name for node in survey.nodes if node == service_node(node.name)]
    queries = [KeyQuery(deploy_key(name or None, survey.environment), before=until, limit=1) for name in services]
    for bundle, event in source.referenced([one for answer in source.lookup(queries) for one in answer]):
        if not isinstance(event, Deploy):
            continue
        node, version = service_node(event.service), event.release or event.commit or event.name
        seen = found.get(node)
        if not seen or seen.version == version or survey.versions[node.name][seen.version] < event.ts:
            found[node] = MapDeploy(version, 1000 * event.ts, event.subject, bundle.id)
    return found


def _hosts(survey: Survey) -> list[MapHost]:
    """Hosts and containers with failures come first, and then those that were seen last."""

    def rank(uses: Uses) -> tuple[bool, float]:
        return not failures(uses), -max(survey.overviews[one].started for one in uses)

    names = sorted(survey.hosts, key=lambda name: rank(survey.hosts[name]))[:_MAX_HOSTS]
    hosts = {name: MapHost(*_counts(name, survey.hosts[name]), name, [], []) for name in names}
    containers = defaultdict(list)
    for instance, uses in sorted(survey.containers.items(), key=lambda item: rank(item[1])):
        containers[instance.host, instance.service].append(Named(*_counts(instance, uses), instance.container))
    for key, uses in sorted(survey.hosted.items(), key=lambda item: (not failures(item[1]), item[0])):
        host, service = key
        if host in hosts:
            own, node = containers[key], _id(service_node(service))
            hosts[host].services.append(
                HostedService(*_counts(key, uses), service, node, own[:_MAX_CONTAINERS], len(own))
            )
    for runs, uses in sorted(survey.coding_runs.items()):
        if runs.host in hosts:
            hosts[runs.host].agents.append(Named(*_counts(runs, uses), runs.agent))
    return sorted(hosts.values(), key=lambda host: (not host.services, not host.failed, not host.name, host.name))
