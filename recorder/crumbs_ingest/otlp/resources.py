"""What a resource's attributes say of where a span or a log record was made."""

from collections.abc import Mapping
from typing import Any

from crumbs_core.model.origin import Origin

COMMIT = ("vcs.ref.head.revision", "vcs.repository.ref.revision", "vcs.commit.id", "git.commit.sha", "git.sha")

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
