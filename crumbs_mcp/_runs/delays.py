"""Time that a run lost to the machine, or to being the first of its kind."""

from collections.abc import Callable

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Work


def paused_ms(bundle: Bundle, event: Event) -> float:
    """Return how long the machine kept the work around an event from running. Any of it may lie within the event."""
    return _nearest(bundle, event, Work.paused_ms.of)


def warm_up_ms(bundle: Bundle, event: Event) -> float:
    """Return the time that the work around an event may have spent on loading code."""
    return _nearest(bundle, event, Work.warm_up_ms.of)


def _nearest(bundle: Bundle, event: Event, read: Callable[[Event], float | None]) -> float:
    return next(filter(None, map(read, [event, *bundle.ancestors(event)])), 0)
