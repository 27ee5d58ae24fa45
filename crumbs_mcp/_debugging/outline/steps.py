"""Which events of a run say something of their own, and which of their values do."""

import re
from collections.abc import Set
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    Cache,
    DbQuery,
    DbRow,
    Decision,
    Deploy,
    HttpClient,
    HttpServer,
    Log,
    Span,
    State,
    UiAction,
)
from crumbs_core.model.naming import is_control, is_operation
from crumbs_mcp._debugging.baseline.features import is_access_log, own_headers, step_key
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._runs.values import is_opaque, normalize, scalars
from crumbs_mcp._runs.writes import executions

_MAX_REPEATS = 3
_COMMON_VALUES = {"0", "1", ""}
_MAX_CALLS_WITH_ASSETS = 5
_STANDARD_HEADERS = re.compile(r"accept.*|content-type|authorization|dnt|te|upgrade.*|x-requested-with|x-csrf.*")
_ASSET = re.compile(r"\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf)$")
_CONNECTION_ATTRIBUTES = {
    *("url.scheme", "server.address", "server.port", "client.address", "client.port", "user_agent.original"),
    *("network.protocol.version", "network.transport", "network.peer.address", "network.peer.port"),
    *("http.scheme", "http.flavor", "http.host", "http.server_name", "http.user_agent"),
    *("net.host.name", "net.host.port", "net.host.ip", "net.peer.ip", "net.peer.port", "net.transport"),
}
"""OpenTelemetry's attributes that every request has, and that say nothing of its work."""


def is_informative(bundle: Bundle, event: Event) -> bool:
    """Whether an event tells something of what the run did that no other event or section tells."""
    match event:
        case DbQuery():
            return not is_control(event) or ends_transaction(event)
        case Cache():
            return not _is_filled_later(bundle, event)
        case Log():
            return is_logged_step(event) and not event.exception and not is_access_log(event)
        case UiAction():
            # Several have a section of their own, and a report is a finding.
            return len(bundle.of(UiAction)) == 1 and event.action != "report"
        case Span():
            return (event.failed or not event.is_scaffolding) and (has_values(event) or not is_operation(event))
        case HttpClient():
            return not _was_served(bundle, event) and (event.failed or not _is_one_of_many_assets(bundle, event))
    return isinstance(event, (HttpServer, State, Decision, Deploy))


def fold_repeats(bundle: Bundle, events: list[Event]) -> dict[Event, int | None]:
    """Return the events to show. One that stands for many like it maps to their number."""
    shown: dict[Event, int | None] = {}
    for group in groups(events, lambda event: (event.service, _likeness(event))):
        count = executions(group) + bundle.left_out_like(group)
        if len(group) > 1 and all(_is_same_read(group[0], event) for event in group):
            shown[group[0]] = count
        elif count <= _MAX_REPEATS or ends_transaction(group[0]):
            shown |= dict.fromkeys(group[:_MAX_REPEATS])
        else:
            shown[next((event for event in group if event.failed), group[0])] = count
    return shown


def _likeness(event: Event) -> object:
    """A use of a cache is no step that runs are compared by, since hits and misses come by chance."""
    return (event.name, event.hit) if isinstance(event, Cache) else step_key(event) or event.seq


def _is_filled_later(bundle: Bundle, read: Cache) -> bool:
    """Whether a read is a miss whose entry the run then wrote. The line of the write tells of both."""
    return read.hit is False and bundle.derived(_last_cache_writes).get(read.key, 0) >= read.ts


def _last_cache_writes(bundle: Bundle) -> dict[str, float]:
    return {event.key: event.ts for event in bundle.of(Cache) if event.operation == "set"}


def _is_same_read(first: Event, other: Event) -> bool:
    if not (isinstance(first, DbQuery) and isinstance(other, DbQuery) and first.operation in ("SELECT", "FIND")):
        return False
    return all(
        field.of(first) == field.of(other) for field in (DbQuery.statement, DbQuery.params, DbQuery.rows, Event.error)
    )


def relevance(bundle: Bundle, step: Event, given: Set[str]) -> int:
    """1 for a query with a parameter among the run's normalized inputs, -2 for a write that changed nothing, or 0."""
    rows = [row for row in bundle.children(step) if isinstance(row, DbRow)]
    if rows and all(row.before == row.after for row in rows):
        return -2
    params = {normalize(value) for _, value in scalars(DbQuery.params.of(step))}
    return int(not given.isdisjoint(params - _COMMON_VALUES))


def ends_transaction(event: Event) -> bool:
    return isinstance(event, DbQuery) and event.operation.upper() in ("COMMIT", "ROLLBACK")


def is_logged_step(record: Log) -> bool:
    """Whether a log record comes from within a run, and is not a line of a file or of a command's output."""
    return not record.has(Log.line) and record.parent is not None and record.name not in ("stdout", "stderr")


def has_values(span: Span) -> bool:
    return bool(span.attributes or span.arguments)


def is_asset(call: HttpClient) -> bool:
    """Whether a request is for a style sheet, a script, an image or a font."""
    return _ASSET.search(call.name) is not None


def notable_attributes(event: Event) -> dict[str, Any]:
    attributes = event.attributes if isinstance(event, (HttpServer, Span, Log)) else {}
    return {key: held for key, held in attributes.items() if not (is_opaque(held) or key in _CONNECTION_ATTRIBUTES)}


def notable_headers(request: HttpServer) -> dict[str, Any]:
    return {header: held for header, held in own_headers(request).items() if not _STANDARD_HEADERS.fullmatch(header)}


def has_notable_reply(request: HttpServer) -> bool:
    """Whether a response has a body that is more than a framework's error page."""
    body = request.response_body
    is_error_page = request.failed and isinstance(body, str) and body.lstrip().startswith("<")
    return body not in (None, "", "Internal Server Error") and not is_error_page


def _is_one_of_many_assets(bundle: Bundle, call: HttpClient) -> bool:
    return is_asset(call) and call.name.startswith("GET ") and len(bundle.of(HttpClient)) > _MAX_CALLS_WITH_ASSETS


def _was_served(bundle: Bundle, call: HttpClient) -> bool:
    """Whether the bundle also holds the request as its server saw it, and a failure of the call is no news."""
    served = (child for child in bundle.children(call) if isinstance(child, HttpServer))
    return any(not call.failed or (not call.error and call.status_code == one.status_code) for one in served)
