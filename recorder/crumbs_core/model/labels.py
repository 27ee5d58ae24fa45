"""The labels by which a store finds the bundles that a filter names. A label is `field|value`."""

import functools
from collections.abc import Iterable

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import HttpServer
from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_core.model.overview import Overview
from crumbs_core.model.routes import route_of

LABELLED_FIELDS = ("tag", "service", "route", "environment")


def label(field: str, value: str) -> str:
    return f"{field}|{value}"


def labels_of(overview: Overview, new_events: Iterable[Event] = ()) -> set[str]:
    """Return the labels of a bundle whose overview has taken in some new events.

    A route's label comes from those events, and stays. Any other is gone once the overview no longer gives it.
    """
    labels = set(_labels(tuple(overview.tags), tuple(overview.services), tuple(overview.environments)))
    for event in new_events:
        if isinstance(event, HttpServer) and not event.open:
            labels.add(label("route", route_of(event)))
    return labels


@functools.lru_cache(maxsize=256)
def _labels(tags: tuple[str, ...], services: tuple[str, ...], environments: tuple[str, ...]) -> frozenset[str]:
    values = {"tag": tags, "service": services, "environment": environments or (NO_ENVIRONMENT,)}
    return frozenset(label(field, value) for field in values for value in values[field])
