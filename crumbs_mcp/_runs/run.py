"""A run: one operation, such as a request, with all that happened inside it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, ExceptionEvent, Http, HttpServer, Process, Span
from crumbs_core.model.naming import is_control, is_operation, step_name
from crumbs_mcp._runs.values import normalize, scalars

E = TypeVar("E", bound=Event)
T = TypeVar("T")
_MAX_EXCEPTIONS = 10
_MAX_CRASH_TEXT = 1000
_MAX_URL = 8000


@dataclass(frozen=True)
class Run:
    bundle: Bundle
    operation: Event

    @classmethod
    def around(cls, bundle: Bundle, event: Event) -> "Run":
        """Return the run that an event belongs to. Outside any operation, its outermost ancestor stands in."""
        chain = [event, *bundle.ancestors(event)]
        return cls(bundle, next((link for link in chain if is_operation(link)), chain[-1]))

    def derived(self, derive: Callable[["Run"], T]) -> T:
        """Return `derive(self)`, which is computed once for as long as the bundle is in memory."""
        derived: T = self.bundle.derived(_derive_from_run, derive, self.operation)
        return derived

    @cached_property
    def events(self) -> list[Event]:
        """The events inside the operation, in order."""
        return self.bundle.derived(Bundle.descendants, self.operation)

    @cached_property
    def members(self) -> set[Event]:
        return set(self.events)

    def of(self, view: type[E]) -> list[E]:
        """Return the events of one kind, in order."""
        return [event for event in self.events if isinstance(event, view)]

    @cached_property
    def queries(self) -> list[DbQuery]:
        """The statements that read or write."""
        return [query for query in self.of(DbQuery) if not is_control(query)]

    @property
    def failed(self) -> bool:
        """A script that exited with an error has failed if its command has."""
        if self.operation.status == "unknown" and Process.exit_code.of(self.operation):
            return self.bundle.overview.status == "failed"
        return self.operation.failed

    @property
    def refused(self) -> bool:
        """Whether the response was 4xx. That is as often right as wrong, so the run neither passed nor failed."""
        return not self.failed and (Http.status_code.of(self.operation) or 0) >= 400

    @property
    def passed(self) -> bool:
        return not (self.failed or self.refused or self.operation.open or self.operation.status == "unknown")

    @property
    def path(self) -> str:
        """The request's URL without its query, or empty if the operation is not a request."""
        return split_url(Http.url.of(self.operation))[0]

    @property
    def response_body(self) -> Any:
        return Http.response_body.of(self.operation)

    @cached_property
    def input(self) -> dict[str, Any]:
        """What the operation was given, under `path` (its variable segments), `query` and `body`."""
        operation = self.operation
        path, query = split_url(Http.url.of(operation))
        route = HttpServer.route.of(operation) or step_name(operation).partition(" ")[2]
        body_field = Http.request_body if operation.has(Http.request_body) else Span.arguments
        sources = {"path": _path_variables(route, path), "query": query, "body": body_field.of(operation)}
        return {source: value for source, value in sources.items() if value not in (None, "", {})}

    @cached_property
    def input_values(self) -> set[str]:
        """The numbers and texts in the input, normalized."""
        return {normalize(value) for _, value in scalars(self.input)}

    def crash_mentions(self, word: str) -> bool:
        """Whether a word occurs in the message of one of the run's exceptions, or in the code that raised it."""
        return re.search(rf"\b{re.escape(word.lower())}\b", self._crash_text) is not None

    @cached_property
    def _crash_text(self) -> str:
        texts = []
        for exception in self.of(ExceptionEvent)[:_MAX_EXCEPTIONS]:
            for thrown in (exception, *exception.chain):
                source_lines = [frame.source for frame in thrown.frames if frame.in_app]
                texts += [thrown.message, *source_lines[-2:]]
        return " ".join(text[:_MAX_CRASH_TEXT] for text in texts if text).lower()


def _derive_from_run(bundle: Bundle, derive: Callable[[Run], T], operation: Event) -> T:
    return derive(Run(bundle, operation))


def split_url(url: str) -> tuple[str, dict[str, str]]:
    """Return the part of a URL before its query, and the query's parameters."""
    start, _, query = url[:_MAX_URL].partition("?")
    return start, dict(parse_qsl(query, keep_blank_values=True))


def _path_variables(route: str, path: str) -> dict[str, str]:
    """Return `{"id": "7"}` for `/orders/<int:id>` and `/orders/7`. They align at the end: a path may have a prefix."""
    if not path:
        return {}
    segments = zip(reversed(route.strip("/").split("/")), reversed(path.strip("/").split("/")), strict=False)
    return {
        pattern.strip("{}<>:^$").rpartition(":")[2]: unquote(segment)
        for pattern, segment in segments
        if pattern != segment
    }
