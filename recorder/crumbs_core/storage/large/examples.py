"""Chooses the events of a large bundle that a summary needs, and accounts for the others."""

import heapq
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import Abridgement
from crumbs_core.model.overview import Overview
from crumbs_core.storage.large.likeness import Groups

_BEFORE_ERROR, _AFTER_ERROR = 20, 40
_EXAMPLES = 10
_LONGEST = 50
_MAX_UNFINISHED = 100
_MAX_RELATIVES = 2000
_GENERATIONS = 20


class Examples:
    """Takes every event in order, and keeps a few numbers for each."""

    def __init__(self) -> None:
        self._groups = Groups()
        self._kinds: Counter[str] = Counter()
        self._started: dict[str, str] = {}
        self._longest: list[tuple[float, int]] = []
        # For each event that can have relatives: its seq, the hashes of its id and its parent's, and whether it failed.
        self._tree = array("q"), array("q"), array("q"), array("b")

    def add(self, event: Event) -> None:
        self._groups.add(event)
        if event.kind == "log" and not event.parent:
            self._kinds["log"] += 1
            return
        if event.open:
            self._started[event.id] = event.kind
        else:
            self._started.pop(event.id, None)
            self._kinds[event.kind] += 1
        for column, value in zip(
            self._tree, (event.seq, hash(event.id), hash(event.parent), event.failed), strict=True
        ):
            column.append(value)
        if event.duration_ms:
            push = heapq.heappush if len(self._longest) < _LONGEST else heapq.heappushpop
            push(self._longest, (event.duration_ms, event.seq))

    def choose(self, overview: Overview, ends: set[int], room: int) -> set[int]:
        """Return the seqs of the bundle's ends, and of about `room` more events."""
        kept = {*ends, overview.head, *(seq for _, seq in self._longest)}
        begun = len(kept)
        # Each family has its turn, so that thousands of like errors cannot crowd out one of another sort.
        groups = sorted(self._groups.groups.values(), key=lambda group: (group.place, -group.seqs[0]))
        errors = [group.seqs for group in groups if group.is_error]
        others = [group.seqs for group in groups if not group.is_error]

        def take(portions: Iterable[Iterable[int]], share: float) -> None:
            for portion in portions:
                if len(kept) - begun >= share * room:
                    break
                kept.update(portion)

        take((self._with_step(seqs[0]) for seqs in errors), 0.3)
        take((_surroundings(seqs[0]) for seqs in errors), 0.6)
        take((seqs[:1] for seqs in others), 0.7)
        take(([*self._with_step(seqs[-1]), *_surroundings(seqs[-1])] for seqs in errors), 0.85)
        take(([*seqs[:_EXAMPLES], seqs[-1]] for seqs in others), 1)
        return self._with_relatives(kept, overview.unfinished[-_MAX_UNFINISHED:])

    def account(self, kept: list[Event]) -> Abridgement:
        """Say what the events that were not kept amount to."""
        ids = {event.seq: event.id for event in kept}
        found = Abridgement(dict(self._kinds + Counter(self._started.values())))
        found.errors_without_example = sum(seq not in ids for seq in self._groups.ungrouped_errors)
        for group in self._groups.groups.values():
            examples = [seq for seq in group.seqs if seq in ids]
            if examples and len(examples) < len(group.seqs):
                found.stands_for[ids[examples[0]]] = len(group.seqs) - len(examples)
            elif group.is_error and not examples:
                found.errors_without_example += len(group.seqs)
        lacking = {parent for seq, _, parent, _ in self._rows() if seq not in ids}
        found.lacks_children = sorted({one for one in ids.values() if hash(one) in lacking})
        return found

    def _with_step(self, seq: int) -> list[int]:
        """An error in a job's log counts for more or less by how its step ended."""
        bounds = self._groups.bounds_of_steps
        return [seq, *bounds[max(0, bisect_left(bounds, seq) - 1) : bisect_right(bounds, seq) + 1]]

    def _with_relatives(self, kept: set[int], unfinished: list[str]) -> set[int]:
        """Add each event's start or end, its ancestors, and for a failure the first failure inside it."""
        wanted, most = set(map(hash, unfinished)), len(kept) + max(len(kept), _MAX_RELATIVES)
        for _ in range(_GENERATIONS):
            unexplained = set()
            for seq, own, parent, failed in self._rows():
                if seq in kept:
                    wanted |= {own, parent}
                    if failed:
                        unexplained.add(own)
            before = len(kept)
            for _, own, parent, failed in self._rows():
                if failed and parent in unexplained:
                    unexplained.remove(parent)
                    wanted.add(own)
            kept.update(seq for seq, own, _, _ in self._rows() if own in wanted)
            if len(kept) == before or len(kept) > most:
                break
        return kept

    def _rows(self) -> Iterator[tuple[int, int, int, int]]:
        return zip(*self._tree, strict=True)


def _surroundings(seq: int) -> range:
    return range(max(1, seq - _BEFORE_ERROR), seq + _AFTER_ERROR + 1)
