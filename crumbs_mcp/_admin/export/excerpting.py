"""Cuts other runs down to what a summary rests on, since they are other people's data.

The test is the summary itself: a part is taken out, and stays out if the summary is the same without it. Parts are
whole runs, the events of one step in all runs alike, and one field of such events.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.excerpts import OMITTED
from crumbs_core.model.naming import message_shape, statement_shape, step_name
from crumbs_mcp._admin.export.urls import joined_url, url_parts
from crumbs_mcp._debugging.baseline.profile import step_key

Records = dict[str, list[dict[str, Any]]]
"""The events of each excerpt, by its bundle's id."""
Part = tuple[Hashable, ...]
"""("run", id), ("step", step), ("field", step, path) or ("event", id, seq), which keeps that event whole."""
_Path = tuple[str | None, ...]
"""Keys, and None for any item of a list."""

_ENVELOPE = (
    "v",
    "cid",
    "seq",
    "id",
    "ts",
    "ts_inferred",
    "kind",
    "parent",
    "phase",
    "service",
    "status",
    "duration_ms",
)
_ABOUT_THE_PROGRAM = {
    *("agent", "caller", "code", "commit", "database", "dirty", "handled", "in_transaction", "level", "method"),
    *("operation", "primary_key", "release", "route", "row_count", "status_code", "system", "table", "task"),
}
_MOST_EVENTS_TRIED = 200_000
_MOST_KINDS_TRIED = 5


class Excerpter:
    """Finds the parts of other runs that some bundles, the subjects, need."""

    def __init__(self, subjects: list[Bundle], others: list[Bundle], cited: set[tuple[str, int]]) -> None:
        events = [event for bundle in subjects for event in bundle.stored]
        self._shown = {_token(value) for event in events for _, value in _fields(event)}
        self._shown |= {key for event in events for path, _ in _fields(event) for key in path}
        self._shapes = {shape for event in events for shape in _shapes(event).values()}
        self._cited = cited
        named = {cid for cid, _ in cited}
        self._kinds = {bundle.id: _kind(bundle, bundle.id in named) for bundle in others}
        self._steps = {
            bundle.id: [(event, _step(self._kinds[bundle.id], event)) for event in bundle.stored] for bundle in others
        }

    def everything(self, ids: Iterable[str]) -> set[Part]:
        """All parts of some runs."""
        parts: set[Part] = set()
        for cid in ids:
            parts.add(("run", cid))
            for event, step in self._steps[cid]:
                parts.add(("step", step))
                parts.update(("field", step, path) for path, _ in _fields(event))
        return parts

    def needed(self, ids: list[str], text: str, same: Callable[[Records], bool], trials: int) -> set[Part]:
        """The parts of some runs without which a summary, given as `text`, is not the `same`.

        If the trials run out, a value stays only where the text has it or its field's name.
        """
        cited: set[Part] = {("event", cid, seq) for cid, seq in self._cited if cid in ids}
        kept, work = self.everything(ids) | cited, 0

        def exhausted() -> bool:
            return trials <= 0 or work > _MOST_EVENTS_TRIED

        def dropped(parts: list[Part]) -> bool:
            """Take some parts out together, if the summary is the same without them."""
            nonlocal kept, trials, work
            if exhausted():
                return False
            records = self.records(smaller := kept.difference(parts))
            trials, work = trials - 1, work + sum(map(len, records.values()))
            if unneeded := same(records):
                kept = smaller
            return unneeded

        def drop(parts: list[Part], *, untried_too: bool = False, some_needed: bool = False) -> bool:
            """Take out as many of some parts as can go, by halves. Returns whether all went."""
            if exhausted() and untried_too and not (some_needed and len(parts) == 1):
                kept.difference_update(parts)
                return False
            if not parts or (not some_needed and dropped(parts)):
                return True
            if len(parts) > 1:
                first_went = drop(parts[: len(parts) // 2], untried_too=untried_too)
                drop(parts[len(parts) // 2 :], untried_too=untried_too, some_needed=first_went)
            return False

        for runs in self._runs_by_kind(ids)[:_MOST_KINDS_TRIED]:
            dropped(runs)
        ids = [cid for cid in ids if ("run", cid) in kept]
        unmentioned, mentioned = self._private_fields(ids, text)
        drop(unmentioned, untried_too=True)
        drop(list(dict.fromkeys(("step", step) for cid in ids for _, step in self._steps[cid])))
        drop([part for part in mentioned if ("step", part[1]) in kept])
        for runs in self._runs_by_kind(self.records(kept)):
            # Where the first, the middle and the last are each needed, the summary counts them all.
            if any(dropped([run]) for run in dict.fromkeys((runs[0], runs[len(runs) // 2], runs[-1]))):
                drop([run for run in runs if run in kept])
        return kept

    def records(self, kept: set[Part]) -> Records:
        """The excerpts that hold these parts."""
        excerpts = {
            cid: [
                event.record if ("event", cid, event.seq) in kept else self._cut(event, step, kept)
                for event, step in steps
                if ("step", step) in kept or ("event", cid, event.seq) in kept
            ]
            for cid, steps in self._steps.items()
            if ("run", cid) in kept
        }
        return {cid: records for cid, records in excerpts.items() if records}

    def _runs_by_kind(self, ids: Iterable[str]) -> list[list[Part]]:
        """The commonest kind comes first."""
        kinds: dict[Hashable, list[Part]] = {}
        for cid in ids:
            kinds.setdefault(self._kinds[cid], []).append(("run", cid))
        return sorted(kinds.values(), key=len, reverse=True)

    def _private_fields(self, ids: list[str], text: str) -> tuple[list[Part], list[Part]]:
        """The fields with a value that the subjects lack: those that a text does not mention, and those it does."""
        private: dict[Part, None] = {}
        mentioned: set[Part] = set()
        words = set(re.findall(r"[\w-]+", re.sub("«[^»]*»", "", text)))  # what is quoted is mostly the subject's own
        for event, step in (pair for cid in ids for pair in self._steps[cid]):
            for path, value in _fields(event):
                if self._is_private(path, value):
                    private["field", step, path] = None
                name = next(key for key in reversed(path) if key is not None)
                if name in words or (isinstance(value, str) and len(value) > 2 and value[:40] in text):
                    mentioned.update(("field", step, path[:end]) for end in range(1, len(path) + 1))
        return [part for part in private if part not in mentioned], [part for part in private if part in mentioned]

    def _is_private(self, path: _Path, value: Any) -> bool:
        if len(path) > 1 and path[0] == "data" and path[1] in _ABOUT_THE_PROGRAM:
            return False
        if isinstance(value, dict):
            return path != ("data",) and not self._shown.issuperset(value)
        return not (value is None or isinstance(value, list) or _token(value) in self._shown)

    def _cut(self, event: Event, step: Hashable, kept: set[Part]) -> dict[str, Any]:
        def cut(value: Any, path: _Path) -> Any:
            if ("field", step, path) not in kept:
                return OMITTED
            if isinstance(value, dict):
                return {key: cut(item, (*path, key)) for key, item in value.items()}
            return [cut(item, (*path, None)) for item in value] if isinstance(value, list) else value

        record = {key: event.record[key] for key in _ENVELOPE if key in event.record}
        record["name"] = event.name if ("field", step, ("name",)) in kept else step_name(event)
        record["data"] = data = {key: cut(item, ("data", key)) for key, item in _data(event).items()}
        if event.text("url"):
            data["url"] = event.text("url") if data["url"] == url_parts(event.text("url")) else joined_url(data["url"])
        for key, shape in _shapes(event).items():
            if data[key] == OMITTED and shape in self._shapes:  # so that it is still the same step
                data[key] = shape
        return record | {key: event.record[key] for key in ("session", "links") if _has(event, key, step, kept)}


def _has(event: Event, key: str, step: Hashable, kept: set[Part]) -> bool:
    return key in event.record and ("field", step, (key,)) in kept


def _kind(bundle: Bundle, cited: bool) -> Hashable:
    """Equal for the runs of one operation that ended alike. A cited run is of a kind of its own."""
    return bundle.id if cited else (bundle.overview.operation, bundle.overview.status)


def _step(kind: Hashable, event: Event) -> Hashable:
    """Equal for the events that play the same part in runs of one kind."""
    return kind, step_key(event) or (event.kind, event.name), event.open


def _data(event: Event) -> dict[str, Any]:
    """An event's data, in which each part of a URL is a field."""
    return {**event.data, "url": url_parts(url)} if (url := event.text("url")) else event.data


def _fields(event: Event) -> Iterator[tuple[_Path, Any]]:
    """Every value of an event that could be someone's, with its path."""
    yield ("name",), event.name
    yield from (((key,), str(event.record[key])) for key in ("session", "links") if key in event.record)
    pending: list[tuple[_Path, Any]] = [(("data",), _data(event))]
    while pending:
        yield (field := pending.pop())
        path, value = field
        if isinstance(value, dict):
            pending += [((*path, key), item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [((*path, None), item) for item in value]


def _shapes(event: Event) -> dict[str, str]:
    """The fields that tell which step an event is, without the values in them."""
    if event.kind == "db.query" and event.text("statement"):
        return {"statement": statement_shape(event)}
    return {"message": message_shape(event.text("message"))} if event.kind == "log" and event.text("message") else {}


def _token(value: Any) -> Hashable:
    return None if isinstance(value, dict | list) else value
