"""Names that stay the same from run to run, by which work is grouped and compared."""

import functools
import re
import zlib
from typing import Any, TypeGuard

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Http, HttpClient, HttpServer, Work

_MAX_PATH, _MAX_STATEMENT, _MAX_MESSAGE = 500, 4000, 300
_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE")
_MAY_WRITE = ("COPY", "LOAD", "CALL")
_CONTROL = ("BEGIN", "COMMIT", "END", "ROLLBACK", "SAVEPOINT", "RELEASE", "PRAGMA", "SET", "SHOW")
_ID_SEGMENT = re.compile(r"(?<=/)(?!v\d+(?:/|$))(?:[^/]*\d[^/]*|<[a-z_]+(?::[0-9a-f]{12})?>)(?=/|$)")
_ORIGIN = re.compile(r"\b(\w+://[^/]*?)(?::\d+)?(?=/|$)")
_VARYING = re.compile(r"<[a-z_]+:[0-9a-f]{12}>|\b[0-9a-f-]{8,}\b|\d+(?:\.\d+)?")
_ID_IN_KEY = re.compile(
    r"<[a-z_]+(?::[0-9a-f]{12})?>|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<!^:)(?<![a-zA-Z\d])\d+"
)
_SESSION_KEY = re.compile(r"(?i)(?<![a-z])sess(?:ions?)?(?:_?id)?[:._/-]+(?:<token:\w+>|<secret>|[\w+=~%-]{16,})$")
_SQL_VALUE = re.compile(r"'[^']*'|(?<![\w\"])-?\d+(?:\.\d+)?|\$\d+|%\(\w+\)s|%s|(?<!:):\w+")
_SQL_LIST = re.compile(r"\?(?:\s*,\s*\?)+")


def is_operation(event: Event) -> TypeGuard[Work]:
    """Whether an event is a whole piece of work with an outcome of its own: a request, test, command, task or run."""
    return describes_operation(event.kind, event.parent, event.data)


def describes_operation(kind: str, parent: str | None, data: dict[str, Any]) -> bool:
    """The rule behind `is_operation`, for an event that is not stored yet."""
    if kind == "span":
        return not parent or "agent" in data or "task" in data
    return kind in ("http.server", "test", "process")


def is_write(event: Event) -> bool:
    """Whether an event is a statement that changes rows."""
    if not isinstance(event, DbQuery):
        return False
    operation = event.operation.upper()
    return operation in _WRITES or (operation in _MAY_WRITE and event.has(DbQuery.in_transaction))


def is_control(query: DbQuery) -> bool:
    """Whether a statement only controls its connection or transaction."""
    return query.operation.upper() in _CONTROL


def scope(service: str | None, environment: str | None) -> str | None:
    """Return a name for a service in one environment. Runs are compared only within it."""
    return f"{service}\t{environment}" if environment else service


def step_name(event: Event) -> str:
    """Return an event's name without the ids in it, as in `GET /orders/{id}`."""
    if not isinstance(event, Http) or HttpServer.route.of(event):
        return event.name
    return _without_ids(event.name)


@functools.lru_cache(maxsize=64)  # a request's title, key and label each need it
def _without_ids(name: str) -> str:
    origin = _ORIGIN.search(name)
    start, path = (name[: origin.end(1)], name[origin.end() :]) if origin else ("", name)
    return start + _ID_SEGMENT.sub("{id}", path.partition("?")[0][:_MAX_PATH])


def cache_step_name(command: str, key: str) -> str:
    """Return a command with its key, without the ids in that, as in `GET product:{id}`."""
    return f"{command} {_ID_IN_KEY.sub('{id}', key[:_MAX_PATH])}".strip()


def is_session_key(key: str) -> bool:
    """Whether a cache's key is that of a person's session: its last word says so, and an id follows."""
    return _SESSION_KEY.search(key[:_MAX_PATH]) is not None


def request_key(event: Event) -> str:
    """Return a text that is equal for attempts at the same outgoing request, and empty for any other event."""
    return _request_digest(event) if isinstance(event, HttpClient) else ""


def served_key(event: Event) -> str:
    """Return a text that is equal for attempts at the same request as its server saw them, if it has a known caller."""
    return f"served {_request_digest(event)}" if isinstance(event, HttpServer) and event.parent else ""


def _request_digest(request: Http) -> str:
    text = ascii([request.service, request.name, request.url, request.request_body])
    return f"{zlib.crc32(text.encode()):08x}"


def statement_shape(query: DbQuery) -> str:
    """Return a query's statement without its values."""
    return _shape((query.statement or query.name)[:_MAX_STATEMENT])


@functools.lru_cache(maxsize=2000)
def _shape(statement: str) -> str:
    return _SQL_LIST.sub("?", _SQL_VALUE.sub("?", " ".join(statement.split())))


def message_shape(message: str) -> str:
    """Return a message without its numbers and ids."""
    return _VARYING.sub("#", message[:_MAX_MESSAGE])
