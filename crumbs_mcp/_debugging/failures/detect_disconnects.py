"""Requests and WebSockets whose client left before their end."""

from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus

from crumbs_core.model.kinds import (
    HttpClient,
    HttpServer,
)
from crumbs_core.model.naming import step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule


@dataclass(frozen=True)
class Disconnect:
    request: HttpServer
    is_websocket: bool
    count: int


def detect(case: Case) -> Iterator[Finding]:
    disconnected = [
        request
        for request in case.bundle.of(HttpServer)
        if request.disconnected and not _is_endless(request) and not _was_cancelled(case, request)
    ]
    for group in groups(disconnected, lambda request: (request.service, step_name(request))):
        facts = Disconnect(group[0], group[0].status_code == HTTPStatus.SWITCHING_PROTOCOLS, case.bundle.count(group))
        yield Finding(Rule.CLIENT_DISCONNECTED, facts, group)


def _is_endless(request: HttpServer) -> bool:
    """Whether a reply is a stream of events that has begun. Such a one normally lasts until its client leaves."""
    return bool(request.response_size) and "text/event-stream" in str(request.response_headers.get("content-type"))


def _was_cancelled(case: Case, request: HttpServer) -> bool:
    """Whether the caller was a request that gave the call up, as the loser of a race, and then succeeded."""
    call = case.bundle.by_id.get(request.parent or "")
    if not isinstance(call, HttpClient) or call.status != "unknown":
        return False
    return any(isinstance(above, HttpServer) and above.status == "ok" for above in case.bundle.ancestors(call))
