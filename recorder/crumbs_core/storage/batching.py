"""Lets many analyses share their calls to a reader, so that the round trips do not grow with their number.

Each analysis is ordinary code in a greenlet, which is paused when it calls the reader. Only one runs at a time, in a
fixed order and in the caller's thread, so the results are those of a plain loop.
"""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, NamedTuple, TypeVar

from greenlet import getcurrent, greenlet

from crumbs_core.storage.interface import Reader

T = TypeVar("T")

_BY_KEY = ("attachments", "load", "overviews", "received_commits", "repeats", "similar_ids")
"""These take many keys as their first argument, and return a dict by those keys."""


class _Call(NamedTuple):
    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def batch(self) -> tuple[Any, ...]:
        """Equal for the calls that one call can answer."""
        merges = self.method in _BY_KEY or self.method == "lookup"
        return self.method, self.args[1:] if merges else self.args, self.kwargs


class BatchingReader:
    """Stands in for a reader within the tasks of `run`. It has a reader's methods, for which a task must wait."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._scheduler = getcurrent()

    @property
    def index_incomplete(self) -> bool:
        return self._reader.index_incomplete

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._scheduler.switch(_Call(method, args, kwargs))

    def run(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Return the result of each task. An error in one, or in the reader, ends them all."""
        workers = [greenlet(task) for task in tasks]
        states: dict[greenlet, Any] = {}
        try:
            for worker in workers:
                worker.gr_context = copy_context()
                states[worker] = worker.switch()
            while waiting := [worker for worker in workers if not worker.dead]:
                batch = _largest_batch(waiting, states)
                for worker, answer in zip(batch, self._answers([states[one] for one in batch]), strict=True):
                    states[worker] = worker.switch(answer)
        finally:
            for worker in filter(None, workers):  # those that have begun and not ended
                worker.throw()
        return [states[worker] for worker in workers]

    def _answers(self, calls: list[_Call]) -> list[Any]:
        name, args, kwargs = calls[0]
        method = getattr(self._reader, name)
        if name not in _BY_KEY and name != "lookup":
            return [method(*args, **kwargs)] * len(calls)
        keys = list(dict.fromkeys(key for call in calls for key in call.args[0]))
        found = method(keys, *args[1:], **kwargs)
        if name == "lookup":
            references = dict(zip(keys, found, strict=True))
            return [[references[query] for query in call.args[0]] for call in calls]
        return [{key: found[key] for key in call.args[0] if key in found} for call in calls]


def _largest_batch(waiting: list[greenlet], calls: dict[greenlet, _Call]) -> list[greenlet]:
    """The others wait on, so that tasks which have fallen out of step meet again."""
    batches: dict[str, list[greenlet]] = {}
    for worker in waiting:
        batches.setdefault(repr(calls[worker].batch), []).append(worker)
    return max(batches.values(), key=len)
