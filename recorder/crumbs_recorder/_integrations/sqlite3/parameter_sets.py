"""Passes on the parameter sets of an `executemany`, which may come from the application's own generator."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, cast

from crumbs_recorder._databases.queries import MAX_IMAGES, Query, watch_sets
from crumbs_recorder._integrations.sqlite3.images import SqliteWatch

LOCK_SECONDS = 1.0


class TimedLock:
    """Holds a connection's lock, unless that takes so long that its holder may be waiting for this thread."""

    def __init__(self, lock: Any) -> None:
        self._lock = lock
        self.taken = False

    def __enter__(self) -> TimedLock:
        self.taken = self._lock.acquire(True, LOCK_SECONDS)
        return self

    def __exit__(self, *exception: object) -> None:
        if self.taken:
            self.taken = False
            self._lock.release()

    def between(self, sets: Iterable[Any]) -> Iterator[Any]:
        """Iterate over parameter sets, and let other threads in while the application's code makes the next one."""
        if type(sets) in (list, tuple):
            return iter(sets)
        is_iterator = hasattr(type(sets), "__next__")
        return self._pausing(cast("Iterator[Any]", sets) if is_iterator else iter(sets))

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


def follow_sets(
    query: Query, sets: Iterator[Any], watch: SqliteWatch | None, done: list[int]
) -> Iterator[Iterable[Any]]:
    """Yield the first parameter sets one by one, with a look at the rows around each, and then all the rest."""
    for parameters in watch_sets(query, islice(sets, MAX_IMAGES + 1)):
        yield (watch.parameters(parameters) if watch else parameters,)
        done[0] += 1
        if watch:
            watch.collect()
    yield sets
