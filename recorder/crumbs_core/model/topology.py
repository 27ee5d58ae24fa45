"""The services of one bundle, where they ran, and what they called.

It is worked out from the whole bundle, so the order in which the events arrived plays no part.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.callees import Node, address_served, callee_of, queue_behind
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Deploy, ExceptionEvent, HttpClient, HttpServer, Note, Span, UiAction, Work
from crumbs_core.model.naming import is_operation

K = TypeVar("K")


class Use(NamedTuple):
    """How a bundle involves a node or a call."""

    failed: bool
    seq: int
    """The first event that failed there, or else the first."""


class Instance(NamedTuple):
    """A service where it ran. What was not recorded is empty."""

    service: str
    host: str = ""
    container: str = ""


class Call(NamedTuple):
    caller: Node
    callee: Node
    event: Event
    """The callee's work, if that was recorded, and else the caller's request."""
    failed: bool


class Task(NamedTuple):
    """Work that an event of another bundle queued."""

    bundle: str
    event: str
    taken_by: Node


@dataclass(slots=True)
class Topology:
    """It holds no event, so that many can be kept in memory."""

    instances: dict[Instance, Use] = field(default_factory=dict)
    calls: dict[tuple[Node, Node], Use] = field(default_factory=dict)
    addresses: set[tuple[Node, str]] = field(default_factory=set)
    """The addresses at which services answered, each with the service."""
    versions: dict[str, str] = field(default_factory=dict)
    """The release or commit of each service that names one."""
    queued: dict[str, str] = field(default_factory=dict)
    """The service of each event that queued a task, by the event's id."""
    tasks: dict[Task, Use] = field(default_factory=dict)


def service_node(name: str | None, other_environment: str = "") -> Node:
    return Node("service", name or "", within=other_environment)


def topology(bundle: Bundle, environment: str | None) -> Topology:
    """Return a bundle's part of one environment's map. Of another environment it has only the calls to and from it."""
    found = Topology()
    counts = not bundle.overview.passed_test  # a test that passed may have provoked the failures inside it
    instances = bundle.derived(_instances)
    for event in bundle.events:
        if not event.service or isinstance(event, Deploy | Note) or _service_of(event, environment).within:
            continue
        failed = counts and event.failed and _fails_its_service(bundle, event)
        note_use(found.instances, instances[event.id], Use(failed, event.seq))
        if isinstance(event, Work):
            _add_work(found, bundle, event, instances[event.id].host)
    for caller, callee, event, failed in calls_of(bundle, environment):
        if any(node.kind == "service" and not node.within for node in (caller, callee)):
            note_use(found.calls, (caller, callee), Use(counts and failed, event.seq))
    return found


def calls_of(bundle: Bundle, environment: str | None) -> Iterator[Call]:
    """Yield a bundle's calls in the order in which they began. A request that a service answered is one call."""
    instances = bundle.derived(_instances)
    for event in bundle.events:
        own, parent = _service_of(event, environment), bundle.by_id.get(event.parent or "")
        if queue := queue_behind(event):
            yield Call(queue, own, event, event.failed)
        elif parent and _is_called_by(event, parent):
            through = callee_of(parent, "")
            caller = through if through and through.kind == "queue" else _service_of(parent, environment)
            yield Call(caller, own, event, event.failed or (parent.failed and _is_request(parent)))
        callee = callee_of(event, instances[event.id].host)
        if callee and not (callee.kind == "api" and _is_continued(bundle, event)):
            yield Call(own, callee, event, event.failed)


def note_use(uses: dict[K, Use], key: K, use: Use) -> None:
    """Keep the first use that failed, or else the first."""
    if key not in uses or (use.failed and not uses[key].failed):
        uses[key] = use


def _service_of(event: Event, environment: str | None) -> Node:
    return service_node(event.service, "" if event.environment == environment else event.environment or "")


def _is_called_by(event: Event, parent: Event) -> bool:
    """A log line proves no call, since a collector may give it another name than its service has in traces."""
    if not event.service or not isinstance(event, Work | HttpClient | DbQuery):
        return False
    if event.service == parent.service:
        return isinstance(event, HttpServer) and isinstance(parent, HttpClient)
    return bool(parent.service) or _is_request(parent)


def _is_request(event: Event) -> bool:
    return isinstance(event, HttpClient) or event.data.get("span_kind") == "client"


def _is_continued(bundle: Bundle, request: Event) -> bool:
    """Whether a later event says more: the work of the service that answered, or the request below a library's call."""
    return any(
        _is_called_by(child, request) or _is_request(child) or child.data.get("span_kind") == "server"
        for child in bundle.children(request)
    )


def _fails_its_service(bundle: Bundle, event: Event) -> bool:
    """Whether a failed event is a failure of its service, and not an error that the service dealt with."""
    parent = bundle.by_id.get(event.parent or "")
    if is_operation(event) or isinstance(event, UiAction) or (parent and _is_called_by(event, parent)):
        return True
    if isinstance(event, ExceptionEvent) and not (event.handled or event.propagated):
        return True
    return not parent and bundle.overview.status == "failed"


def _add_work(found: Topology, bundle: Bundle, work: Work, host: str) -> None:
    service = work.service or ""
    if version := work.release or work.commit:
        found.versions[service] = version
    parent = bundle.by_id.get(work.parent or "")
    if parent and _is_request(parent) and (isinstance(work, HttpServer) or _is_called_by(work, parent)):
        called = callee_of(parent, bundle.derived(_instances)[parent.id].host)
        if called and called.kind == "api":
            found.addresses.add((called, service))
    if isinstance(work, HttpServer) and (served := address_served(work, host)):
        found.addresses.add((served, service))
    if isinstance(work, Span) and work.task:
        for bundle_id, event_id in work.links:
            queue = queue_behind(work)
            task = Task(bundle_id, event_id, queue or service_node(service))
            note_use(found.tasks, task, Use(work.failed and not queue, work.seq))
    elif "task_id" in work.data:
        found.queued[work.id] = service


def _instances(bundle: Bundle) -> dict[str, Instance]:
    """Return where each event happened. Only some say so, and the others happened where the work around them did."""
    found: dict[str, Instance] = {}
    first: dict[str | None, Instance] = {}
    for event in bundle.events:
        if event.host or event.container:
            found[event.id] = Instance(event.service or "", event.host or "", event.container or "")
            first.setdefault(event.service, found[event.id])
    for event in bundle.events:
        if event.id not in found:
            service, around = event.service or "", found.get(event.parent or "")
            inherits = around and around.service == service
            found[event.id] = around if around and inherits else first.get(event.service) or Instance(service)
    return found
