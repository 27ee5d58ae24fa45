"""Tells the addresses of recorded services from those of outside APIs."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from crumbs_core.model.callees import LOCALHOST, Node, host_name, is_internal
from crumbs_core.model.topology import Topology, service_node


class Addresses:
    """A request to a service that is down, or whose trace was not passed on, has only an address to show for it."""

    def __init__(self, topologies: Iterable[Topology], services: Collection[str]) -> None:
        self._named = {service.lower(): service for service in services}
        self._answering: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for address, service in {pair for one in topologies for pair in one.addresses}:
            self._answering[address.name][address.within].add(service)
        self._resolved: dict[tuple[Node, Node], Node] = {}

    def resolve(self, caller: Node, callee: Node) -> Node:
        """Return the service behind a callee's address, a gateway if several answer there, or else the callee."""
        if callee.kind != "api":
            return callee
        if (caller, callee) not in self._resolved:
            self._resolved[caller, callee] = self._resolve(caller, callee)
        return self._resolved[caller, callee]

    def _resolve(self, caller: Node, callee: Node) -> Node:
        by_host, internal = self._answering.get(callee.name, {}), is_internal(callee.name)
        # A page has no host, and its `localhost` may be any.
        hosts = (callee.within, "") if callee.within else by_host
        services = {service for host in hosts for service in by_host.get(host, ())}
        name = host_name(callee.name)
        in_namespace = name.count(".") == 1 and name != callee.name  # as in `payments.prod:8080`
        may_be_named = (internal or in_namespace) and name != LOCALHOST
        named = self._named.get(name.partition(".")[0].lower()) if may_be_named else None
        if named and (named in services or not services):
            return service_node(named)
        if len(services) > 1:
            return callee._replace(kind="gateway")
        if services and (internal or services != {caller.name}):  # a proxy passes a request on to the same address
            return service_node(services.pop())
        return callee
