"""What one event calls: a database, a cache, a queue or an address."""

from ipaddress import ip_address
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Cache, DbQuery, HttpClient, HttpServer, LlmCall, Span
from crumbs_core.model.origin import is_local

NodeKind = Literal["service", "database", "cache", "queue", "api", "gateway"]

LOCALHOST = "localhost"
_CACHES = ("redis", "valkey", "memcached", "memcache")
_DATABASES = ("mysql", "mariadb", "postgres", "postgresql", "mongodb", "cassandra")
_INTERNAL_ENDINGS = (".local", ".internal", ".svc", ".consul", ".localhost")
_USUAL_PORTS = (None, 80, 443)


class Node(NamedTuple):
    kind: NodeKind
    name: str
    """A service's name or an address. It is empty if none was recorded."""
    system: str = ""
    """Such as postgresql or kafka."""
    within: str = ""
    """The host or service in which the name has its meaning, if it means something else elsewhere."""


def callee_of(event: Event, host: str) -> Node | None:
    """Return what an event on some host calls. An `api` may yet turn out to be the address of a recorded service."""
    match event:
        case DbQuery():
            kind: NodeKind = "cache" if event.system in _CACHES else "database"
            name = event.endpoint or event.database or _peer(event.attributes) or _peer_name(event)
            return _store(kind, name, event.system, event, host)
        case Cache():
            return _store("cache", event.store, event.system, event, host)
        case HttpClient():
            return api_at(_address(event.url) or _peer(event.attributes) or _peer_name(event), host)
        case LlmCall():
            return api_at(_peer(event.attributes) or event.provider, host)
        case Span() if _span_kind(event) in ("producer", "client") and (queue := _queue(event)):
            return None if _receives(event) else queue
        case Span() if _span_kind(event) == "client" and "rpc.system" in event.attributes:
            return api_at(_peer(event.attributes) or _peer_name(event), host)
        case Span() if _span_kind(event) == "client" and not _first(event.attributes, "db.system", "db.system.name"):
            name = _peer_name(event)
            if name in _CACHES or name in _DATABASES:
                return _store("cache" if name in _CACHES else "database", "", name, event, host)
            return api_at(name, host)
    return None


def queue_behind(event: Event) -> Node | None:
    """Return the queue from which some work came."""
    if not isinstance(event, Span):
        return None
    if event.task and isinstance(name := event.data.get("queue"), str):
        return Node("queue", name)
    return _queue(event) if _span_kind(event) == "consumer" or _receives(event) else None


def address_served(request: HttpServer, host: str) -> Node | None:
    """Return the address at which a request reached its service. Strangers can claim any, so few are believed."""
    claimed = request.request_headers.get("host") or request.attributes.get("http.host")
    address = _address(f"//{claimed}") if isinstance(claimed, str) else _peer(request.attributes)
    return api_at(address, host) if request.parent or is_internal(address) else None


def api_at(address: str, host: str) -> Node | None:
    return Node("api", address, within=host if host_name(address) == LOCALHOST else "") if address else None


def host_name(address: str) -> str:
    name, colon, port = address.rpartition(":")
    return name if colon and port.isdecimal() else address


def is_internal(address: str) -> bool:
    """Whether an address cannot be that of a site on the internet."""
    name = host_name(address)
    try:
        return ip_address(name.strip("[]")).is_private
    except ValueError:
        return "." not in name or name.endswith(_INTERNAL_ENDINGS)


def _store(kind: NodeKind, name: str, system: str, event: Event, host: str) -> Node:
    if name.startswith(":memory:") or system == "locmem":  # each process has its own
        return Node(kind, "in memory", system, event.service or "")
    if not name:
        return Node(kind, "", system, event.service or "")
    if not is_local({"database": name, "system": system}):
        return Node(kind, name, system)
    return Node(kind, name.partition("#")[0], system, host)  # a file that was made anew has another inode


def _queue(span: Span) -> Node | None:
    attributes = span.attributes
    system = _first(attributes, "messaging.system")
    if not system and _span_kind(span) in ("producer", "consumer"):  # as Zipkin and OpenTracing name it
        name = _first(attributes, "kafka.topic", "rabbit.queue", "jms.queue", "message_bus.destination")
        return Node("queue", name, _peer_name(span)) if name else None
    if not system:
        return None
    if attributes.get("messaging.destination.temporary") or attributes.get("messaging.destination.anonymous"):
        return Node("queue", "temporary", system)
    names = ("messaging.destination.template", "messaging.destination.name", "messaging.destination")
    return Node("queue", _first(attributes, *names, "messaging.source.name"), system)


def _receives(span: Span) -> bool:
    operation = _first(span.attributes, "messaging.operation.type", "messaging.operation")
    return operation in ("receive", "process", "settle")


def _span_kind(span: Span) -> object:
    return span.data.get("span_kind")


def _peer_name(event: Event) -> str:
    return _first(event.attributes, "peer.service")


def _peer(attributes: dict[str, Any]) -> str:
    name = _first(attributes, "server.address", "net.peer.name", "network.peer.address", "net.peer.ip")
    port = _first(attributes, "server.port", "net.peer.port", "network.peer.port")
    name = f"[{name}]" if name.count(":") > 1 and "[" not in name else name
    return _address(f"//{name}:{port}" if port and host_name(name) == name else f"//{name}") if name else ""


def _address(url: str) -> str:
    """Return a URL's host and its port, unless that is the usual one."""
    try:
        parts = urlsplit(url)
        name, port = parts.hostname or "", parts.port
    except ValueError:  # such as a masked address
        return url.partition("//")[2].partition("/")[0].partition("?")[0].rpartition("@")[2]
    name = LOCALHOST if name in ("127.0.0.1", "::1", "0.0.0.0") else f"[{name}]" if ":" in name else name
    return name if port in _USUAL_PORTS or not name else f"{name}:{port}"


def _first(attributes: dict[str, Any], *names: str) -> str:
    return next((str(attributes[name]) for name in names if attributes.get(name)), "")
