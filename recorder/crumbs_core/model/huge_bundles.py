"""The part that is kept in memory of a huge bundle, such as a log of gigabytes."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.overview import Overview

MAX_BYTES = 512 * 2**20
FIRST, WANTED, LAST = 10_000, 10_000, 100_000


class Excerpt(NamedTuple):
    """The first events, the last, and of those between the first that are `wanted`."""

    wanted: Callable[[Event], bool]

    def take(self, events: Iterable[Event], overview: Overview) -> list[Event]:
        """Every event goes into the overview, and the one that gives its title is always kept."""
        kept: list[Event] = []
        last: deque[Event] = deque()
        for event in events:
            overview.add(event)
            last.append(event)
            if len(last) > LAST:
                old = last.popleft()
                wanted = len(kept) < FIRST + WANTED and self.wanted(old)
                if wanted or len(kept) < FIRST or old.seq == overview.head:
                    kept.append(old)
        return [*kept, *last]
