"""Divides other runs into parts that an export can leave out one by one, and builds excerpts from the parts kept."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.excerpts import OMITTED
from crumbs_core.model.kinds import DbQuery, Http, Log
from crumbs_core.model.naming import message_shape, statement_shape, step_name
from crumbs_mcp._admin.export.urls import joined_url, url_parts
from crumbs_mcp._debugging.baseline.features import step_key

Excerpts = dict[str, list[dict[str, Any]]]
"""The events of each excerpt, by its bundle's id."""
FieldPath = tuple[str | None, ...]
"""Keys, and None for any item of a list."""

_ALWAYS_KEPT = (
    *("v", "cid", "seq", "id", "ts", "ts_inferred"),
    *("kind", "parent", "phase", "service", "environment", "host", "container", "status", "duration_ms"),
)
_KEPT_IF_NEEDED = ("session", "links")
_ABOUT_THE_PROGRAM = {
    *("agent", "caller", "code", "commit", "database", "dirty", "handled", "in_transaction", "level", "method"),
    *("operation", "primary_key", "release", "route", "row_count", "status_code", "system", "table", "task"),
}
_SHORTEST_MENTION, _QUOTED_PREFIX = 3, 40


class RunPart(NamedTuple):
    """A run. Without it, none of its other parts is exported."""

    cid: str


class RolePart(NamedTuple):
    """The events that play the same role in similar runs, such as the same query in all passing checkouts."""

    role: Hashable


class FieldPart(NamedTuple):
    """One field of all events with a role."""

    role: Hashable
    path: FieldPath


class CitedPart(NamedTuple):
    """An event that a summary cites, which stays whole."""

    cid: str
    seq: int


Part = RunPart | RolePart | FieldPart | CitedPart


class RunParts:
    """The parts of the runs that the findings of some bundles, the subjects, may rest on."""

    def __init__(self, subjects: list[Bundle], others: list[Bundle], cited: set[tuple[str, int]]) -> None:
        own_events = [event for bundle in subjects for event in bundle.stored]
        own_fields = [field for event in own_events for field in _fields(event)]
        self._in_subjects = {value for _, value in own_fields if not isinstance(value, dict | list)}
        self._in_subjects |= {key for path, _ in own_fields for key in path}
        self._own_shapes = {shape for event in own_events for shape in _shapes(event).values()}
        self._cited = cited
        cited_ids = {cid for cid, _ in cited}
        self._groups = {bundle.id: _group(bundle, cited=bundle.id in cited_ids) for bundle in others}
        self._events = {
            bundle.id: [(event, _role(self._groups[bundle.id], event)) for event in bundle.stored] for bundle in others
        }

    def all_parts(self, ids: list[str]) -> set[Part]:
        parts: set[Part] = {CitedPart(cid, seq) for cid, seq in self._cited if cid in ids}
        parts.update(map(RunPart, ids))
        for event, role in self._events_of(ids):
            parts.add(RolePart(role))
            parts.update(FieldPart(role, path) for path, _ in _fields(event))
        return parts

    def roles(self, ids: list[str]) -> list[RolePart]:
        return list(dict.fromkeys(RolePart(role) for _, role in self._events_of(ids)))

    def similar_runs(self, ids: Iterable[str]) -> list[list[RunPart]]:
        """Some runs, grouped by their operation and outcome. The largest group comes first."""
        groups: dict[Hashable, list[RunPart]] = {}
        for cid in ids:
            groups.setdefault(self._groups[cid], []).append(RunPart(cid))
        return sorted(groups.values(), key=len, reverse=True)

    def private_fields(self, ids: list[str], summary: str) -> tuple[list[FieldPart], list[FieldPart]]:
        """The fields with a value that the subjects lack: those that the summary does not mention, and the others."""
        private: dict[FieldPart, None] = {}
        mentioned: set[FieldPart] = set()
        unquoted = re.sub("«[^»]*»", "", summary)  # what is quoted is mostly the subject's own
        words = set(re.findall(r"[\w-]+", unquoted))
        for event, role in self._events_of(ids):
            for path, value in _fields(event):
                if self._is_private(path, value):
                    private[FieldPart(role, path)] = None
                name = next(key for key in reversed(path) if key is not None)
                if name in words or _is_quoted(value, summary):
                    mentioned.update(FieldPart(role, path[:end]) for end in range(1, len(path) + 1))
        return [part for part in private if part not in mentioned], [part for part in private if part in mentioned]

    def excerpts(self, kept: set[Part]) -> Excerpts:
        """The excerpts that hold these parts."""
        excerpts: Excerpts = {}
        for cid, events in self._events.items():
            if RunPart(cid) not in kept:
                continue
            for event, role in events:
                if CitedPart(cid, event.seq) in kept:
                    excerpts.setdefault(cid, []).append(event.record)
                elif RolePart(role) in kept:
                    excerpts.setdefault(cid, []).append(self._reduced(event, role, kept))
        return excerpts

    def _events_of(self, ids: list[str]) -> Iterator[tuple[Event, Hashable]]:
        for cid in ids:
            yield from self._events[cid]

    def _is_private(self, path: FieldPath, value: Any) -> bool:
        if len(path) > 1 and path[0] == "data" and path[1] in _ABOUT_THE_PROGRAM:
            return False
        if isinstance(value, dict):
            return path != ("data",) and not self._in_subjects.issuperset(value)
        return not (value is None or isinstance(value, list) or value in self._in_subjects)

    def _reduced(self, event: Event, role: Hashable, kept: set[Part]) -> dict[str, Any]:
        """An event's record, with `OMITTED` in place of each field that is not kept."""

        def is_kept(path: FieldPath) -> bool:
            return FieldPart(role, path) in kept

        def reduced(value: Any, path: FieldPath) -> Any:
            if not is_kept(path):
                return OMITTED
            if isinstance(value, dict):
                return {key: reduced(item, (*path, key)) for key, item in value.items()}
            return [reduced(item, (*path, None)) for item in value] if isinstance(value, list) else value

        data = {key: reduced(item, ("data", key)) for key, item in _data(event).items()}
        if url := Http.url.of(event):
            data["url"] = url if data["url"] == url_parts(url) else joined_url(data["url"])
        for key, shape in _shapes(event).items():
            if data[key] == OMITTED and shape in self._own_shapes:  # so that the event keeps its role
                data[key] = shape
        return {
            **{key: event.record[key] for key in _ALWAYS_KEPT if key in event.record},
            "name": event.name if is_kept(("name",)) else step_name(event),
            "data": data,
            **{key: event.record[key] for key in _KEPT_IF_NEEDED if key in event.record and is_kept((key,))},
        }


def _group(bundle: Bundle, *, cited: bool) -> Hashable:
    """Equal for the runs of one operation that ended alike. A cited run is in a group of its own."""
    return bundle.id if cited else (bundle.overview.operation, bundle.overview.status)


def _role(group: Hashable, event: Event) -> Hashable:
    return group, step_key(event) or (event.kind, event.name), event.open


def _data(event: Event) -> dict[str, Any]:
    """An event's data, in which each segment and parameter of a URL is a field."""
    url = Http.url.of(event)
    return {**event.data, "url": url_parts(url)} if url else event.data


def _fields(event: Event) -> Iterator[tuple[FieldPath, Any]]:
    """Every value of an event that could be someone's, with its path."""
    yield ("name",), event.name
    for key in _KEPT_IF_NEEDED:
        if key in event.record:
            yield (key,), str(event.record[key])
    pending: list[tuple[FieldPath, Any]] = [(("data",), _data(event))]
    while pending:
        path, value = pending.pop()
        yield path, value
        if isinstance(value, dict):
            pending += [((*path, key), item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [((*path, None), item) for item in value]


def _shapes(event: Event) -> dict[str, str]:
    """The fields that decide an event's role, without the values in them."""
    if isinstance(event, DbQuery) and event.statement:
        return {"statement": statement_shape(event)}
    if isinstance(event, Log) and event.message:
        return {"message": message_shape(event.message)}
    return {}


def _is_quoted(value: object, summary: str) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST_MENTION and value[:_QUOTED_PREFIX] in summary
