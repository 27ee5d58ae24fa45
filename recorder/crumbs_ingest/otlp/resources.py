"""What a resource's attributes say of where a span or a log record was made."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from crumbs_core.model.origin import Origin
from crumbs_ingest.otlp.attributes import take

COMMIT = ("vcs.ref.head.revision", "vcs.repository.ref.revision", "vcs.commit.id", "git.commit.sha", "git.sha")

_ROUTINE = ("service.name", "telemetry.", "process.", "os.", "host.arch", "host.id")
_ENVIRONMENT = ("deployment.environment.name", "deployment.environment")
_HOST = ("k8s.node.name", "host.name", "host.hostname", "hostname")
_CONTAINER = ("k8s.pod.name", "container.name", "container.id")
ORIGIN_ATTRIBUTES = frozenset((*_ENVIRONMENT, *_HOST, *_CONTAINER))
"""These are stored only in the envelope, where a host that is named after a person is masked."""


def origin_of(resource: Mapping[str, Any]) -> Origin:
    """A pod counts as one container, since its containers share their addresses."""
    if ORIGIN_ATTRIBUTES.isdisjoint(resource):
        return Origin()
    return Origin.named(
        *(next(filter(None, map(resource.get, names)), None) for names in (_ENVIRONMENT, _HOST, _CONTAINER))
    )


class Resource(NamedTuple):
    """What the spans of one resource share."""

    origin: Origin | None
    data: dict[str, Any]
    """What a span gets that begins a service's work."""


def read_resource(resource: Mapping[str, Any]) -> Resource:
    rest = {name: value for name, value in resource.items() if not _is_routine(name)}
    data: dict[str, Any] = {}
    if commit := take(rest, *COMMIT):
        data["commit"] = str(commit)
    if release := take(rest, "service.version"):
        data["release"] = str(release)
    if rest:
        data["resource"] = rest
    origin = origin_of(resource)
    return Resource(origin if any(origin) else None, data)


def _is_routine(name: str) -> bool:
    return name.startswith(_ROUTINE) or name in ORIGIN_ATTRIBUTES
