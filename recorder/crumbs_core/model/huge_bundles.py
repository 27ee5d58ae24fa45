"""Which events of a huge bundle, such as a log of gigabytes, are kept in memory."""

from collections import deque
from collections.abc import Callable, Iterable

from crumbs_core.model.event import Event
from crumbs_core.model.overview import Overview

MAX_BYTES = 512 * 2**20
FIRST, CHOSEN, LAST = 10_000, 10_000, 100_000

Keep = Callable[[Event], bool]
"""Chooses events from the middle of a huge bundle."""


def keep_failures(event: Event) -> bool:
    return event.failed


def abridge(events: Iterable[Event], keep: Keep, overview: Overview) -> list[Event]:
    """Return the first events, the last, and the first that `keep` chooses in between.

    Every event is added to the overview, and the one that gives the bundle its title is always returned.
    """
    kept: list[Event] = []
    last: deque[Event] = deque()
    for event in events:
        overview.add(event)
        last.append(event)
        if len(last) > LAST:
            old = last.popleft()
            chosen = len(kept) < FIRST + CHOSEN and keep(old)
            if chosen or len(kept) < FIRST or old.seq == overview.head:
                kept.append(old)
    return [*kept, *last]
