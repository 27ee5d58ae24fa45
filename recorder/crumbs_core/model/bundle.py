"""One bundle in memory."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar, cast, overload

from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import Abridgement
from crumbs_core.model.kinds import Message
from crumbs_core.model.overview import Overview

A = TypeVar("A", bound=Event)
B = TypeVar("B", bound=Event)
T = TypeVar("T")


class Bundle:
    """A bundle's events, which can be looked up by id, seq, kind and parent."""

    def __init__(self, bundle_id: str, stored: Iterable[Event]) -> None:
        self.id = bundle_id
        self.stored = list(stored)
        """Every readable event, in the order in which it was stored."""
        self.damaged: list[int] = []
        """The numbers of the lines that could not be read."""
        self.torn = False
        """Whether the last line was cut short."""
        self.abridged: Abridgement | None = None
        """Set if `stored` has only a part of a large bundle. `overview` still counts all events."""
        self._derived: dict[Hashable, Any] = {}

    def derived(self, derive: Callable[..., T], *arguments: Hashable) -> T:
        """Return `derive(self, *arguments)`, which is computed once. It may depend on nothing outside the bundle."""
        if (derive, arguments) not in self._derived:
            self._derived[derive, arguments] = derive(self, *arguments)
        return cast(T, self._derived[derive, arguments])

    @property
    def received_in_part(self) -> bool:
        """Whether it is only the excerpt of a run that came with a ticket."""
        return bool(self.stored and self.stored[0].record.get("excerpt"))

    @property
    def lost(self) -> int:
        """How many recorded events are gone, not counting the damaged lines."""
        return max(0, self.overview.missing - len(self.damaged))

    def left_out_like(self, events: Iterable[Event]) -> int:
        """Return for how many events that were not loaded some events stand. Add it to a count of a whole group."""
        return sum(self.abridged.stands_for.get(event.id, 0) for event in events) if self.abridged else 0

    def count(self, group: Collection[Event]) -> int:
        """Return how many events like those of a group the bundle has, also if it is abridged."""
        return len(group) + self.left_out_like(group)

    def note_losses(self, recorded: int) -> bool:
        """Compare with the number of events that the store had recorded before reading. Return whether any is lost."""
        readable = self.overview.events if self.abridged else len(self.stored)
        missing = max(recorded - readable, len(self.damaged))
        if missing:
            self.overview.missing = missing
        return missing > 0

    @cached_property
    def events(self) -> list[Event]:
        """The events in the order in which they began, without the starts of work that has finished."""
        finished = {event.id for event in self.stored if not event.open}
        current = [event for event in self.stored if not (event.open and event.id in finished)]
        # The lines of a log keep their order, whatever their clocks say.
        sortable = all(event.timed and "line" not in event.data for event in current)
        return sorted(current, key=lambda event: event.ts) if sortable else current

    @cached_property
    def overview(self) -> Overview:
        overview = Overview()
        for event in self.stored:
            overview.add(event)
        return overview

    @cached_property
    def unbroken(self) -> "Bundle":
        """The bundle itself or, if it is abridged, its unbroken end, with its spans and the user's first message."""
        if not self.abridged:
            return self
        question = next((one for one in self.of(Message) if (one.role or one.name) == "user"), None)
        start = self.abridged.unbroken_from
        end = Bundle(self.id, (one for one in self.stored if one.seq >= start or one.kind == "span" or one is question))
        end.overview = self.overview
        return end

    @cached_property
    def by_id(self) -> dict[str, Event]:
        return {event.id: event for event in self.events}

    @cached_property
    def by_seq(self) -> dict[int, Event]:
        return {event.seq: event for event in self.stored}

    @property
    def head(self) -> Event | None:
        """The event that the bundle is about, and is titled after."""
        event = self.by_seq.get(self.overview.head)
        return event and self.by_id.get(event.id)

    @overload
    def of(self, view: type[A], /) -> list[A]: ...
    @overload
    def of(self, view: type[A], other: type[B], /) -> list[A | B]: ...
    @overload
    def of(self, *views: type[Event]) -> list[Event]: ...
    def of(self, *views: type[Event]) -> list[Any]:
        """Return the events of some kinds, in order: `bundle.of(DbQuery)`."""
        if len(views) == 1 and views[0].KIND:
            return self._by_kind.get(views[0].KIND, [])
        return [event for event in self.events if isinstance(event, views)]

    def children(self, event: Event) -> list[Event]:
        return self._children.get(event.id, [])

    def ancestors(self, event: Event) -> list[Event]:
        """Return the parent, its parent and so on, up to one that is missing or would close a cycle."""
        found = {event.id: event}
        while (parent := self.by_id.get(event.parent or "")) and parent.id not in found:
            event = found[parent.id] = parent
        return list(found.values())[1:]

    def own_time(self, event: Event) -> float:
        """Return the milliseconds of an event in which none of its children ran."""
        covered, reached = 0.0, event.ts
        for child in sorted(self.children(event), key=lambda child: child.ts):
            end = min(child.end, event.end)
            covered += max(0.0, end - max(child.ts, reached))
            reached = max(reached, end)
        return max(0.0, (event.duration_ms or 0) - covered * 1000)

    def descendants(self, event: Event) -> list[Event]:
        """Return everything below an event, in order."""
        found = {event.id}
        pending = [event]
        while pending:
            new = [child for child in self.children(pending.pop()) if child.id not in found]
            found.update(child.id for child in new)
            pending += new
        return [other for other in self.events if other.id in found and other is not event]

    @cached_property
    def _by_kind(self) -> dict[str, list[Event]]:
        groups = defaultdict(list)
        for event in self.events:
            groups[event.kind].append(event)
        return groups

    @cached_property
    def _children(self) -> dict[str | None, list[Event]]:
        groups = defaultdict(list)
        for event in self.events:
            groups[event.parent].append(event)
        return groups
