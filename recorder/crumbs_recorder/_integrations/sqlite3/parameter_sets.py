"""Passes on the parameter sets of an `executemany`, which may come from the application's own generator."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from crumbs_recorder._databases.queries import MAX_IMAGES, Query, watch_sets
from crumbs_recorder._integrations.sqlite3.images import Watch

TURN_SECONDS = 1.0


class Turn:
    """Holds a connection's lock, unless that takes so long that its holder may be waiting for this thread."""

    def __init__(self, lock: Any) -> None:
        self._lock = lock
        self.taken = False

    def __enter__(self) -> Turn:
        self.taken = self._lock.acquire(True, TURN_SECONDS)
        return self

    def __exit__(self, *exception: object) -> None:
        if self.taken:
            self.taken = False
            self._lock.release()

    def between(self, sets: Any) -> Iterator[Any]:
        """Iterate over parameter sets, and let other threads in while the application's code makes the next one."""
        return (
            iter(sets)
            if type(sets) in (list, tuple)
            else self._pausing(sets if hasattr(type(sets), "__next__") else iter(sets))
        )

    def _pausing(self, sets: Iterator[Any]) -> Iterator[Any]:
        while True:
            self.__exit__()
            try:
                parameters = next(sets)
            except StopIteration:
                return
            finally:
                self.__enter__()
            yield parameters


def is_iterable(sets: Any) -> bool:
    """Return whether the driver can iterate over an object, without running any of its code."""
    return any(hasattr(type(sets), method) for method in ("__next__", "__iter__", "__getitem__"))


def follow_sets(query: Query, sets: Iterator[Any], watch: Watch | None, done: list[int]) -> Iterator[Iterable[Any]]:
    """Yield the first parameter sets one by one, with a look at the rows around each, and then all the rest."""
    for parameters in watch_sets(query, islice(sets, MAX_IMAGES + 1)):
        yield (watch.parameters(parameters) if watch else parameters,)
        done[0] += 1
        if watch:
            watch.collect()
    yield sets
