"""Names that stay the same from run to run, by which work is grouped and compared."""

import re
import zlib
from typing import Any

from crumbs_core.model.event import Event, mappings_of

_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE")
_CONTROL = ("BEGIN", "COMMIT", "END", "ROLLBACK", "SAVEPOINT", "RELEASE", "PRAGMA", "SET", "SHOW")
_ID_SEGMENT = re.compile(r"(?<=/)(?!v\d+(?:/|$))(?:[^/]*\d[^/]*|<[a-z_]+(?::[0-9a-f]{12})?>)(?=/|$)")
_ORIGIN = re.compile(r"(\w+://[^/]*?)(?::\d+)?(?=/|$)")
_VARYING = re.compile(r"<[a-z_]+:[0-9a-f]{12}>|\b[0-9a-f-]{8,}\b|\d+(?:\.\d+)?")
_SQL_VALUE = re.compile(r"'[^']*'|(?<![\w\"])-?\d+(?:\.\d+)?|\$\d+|%\(\w+\)s|%s|(?<!:):\w+")
_SQL_LIST = re.compile(r"\?(?:\s*,\s*\?)+")


def is_operation(event: Event) -> bool:
    """Whether an event is a whole piece of work with an outcome of its own: a request, test, command or run."""
    if event.kind == "span":
        return event.parent is None or "agent" in event.data or "task" in event.data
    return event.kind in ("http.server", "test", "process")


def is_write(event: Event) -> bool:
    """Whether an event is a statement that changes rows."""
    return event.kind == "db.query" and event.text("operation").upper() in _WRITES


def is_control(event: Event) -> bool:
    """Whether a statement only steers its connection or transaction."""
    return event.text("operation").upper() in _CONTROL


def step_name(event: Event) -> str:
    """An event's name without the ids in it, as in `GET /orders/{id}`."""
    if not event.kind.startswith("http.") or event.text("route"):
        return event.name
    origin = _ORIGIN.search(event.name)
    start, path = (event.name[: origin.end(1)], event.name[origin.end() :]) if origin else ("", event.name)
    return start + _ID_SEGMENT.sub("{id}", path.partition("?")[0][:500])


def request_key(event: Event) -> str:
    """Return a text that is equal for attempts at the same outgoing request, and empty for any other event."""
    if event.kind != "http.client":
        return ""
    sent = ascii([event.service, event.name, event.text("url"), event.data.get("request_body")])
    return f"{zlib.crc32(sent.encode()):08x}"


def served_key(event: Event) -> str:
    """Return a text that is equal for attempts at the same request as its server saw them, if it has a known caller."""
    if event.kind != "http.server" or not event.parent:
        return ""
    received = ascii([event.service, event.name, event.text("url"), event.data.get("request_body")])
    return f"served {zlib.crc32(received.encode()):08x}"


def statement_shape(event: Event) -> str:
    """A query's statement without its values."""
    statement = " ".join((event.text("statement") or event.name)[:4000].split())
    return _SQL_LIST.sub("?", _SQL_VALUE.sub("?", statement))


def message_shape(message: str) -> str:
    """A message without its numbers and ids."""
    return _VARYING.sub("#", message[:300])


def own_frames(thrown: dict[str, Any]) -> list[dict[str, Any]]:
    """An exception's frames in the application's own code, the innermost first; if it has none there, all of them."""
    frames = mappings_of(thrown.get("frames"))[::-1]
    return [frame for frame in frames if frame.get("in_app")] or frames
