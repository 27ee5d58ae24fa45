"""A run: one operation, such as a request, with all that happened inside it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_control, is_operation, step_name
from crumbs_mcp._runs.values import loosely, scalars


@dataclass(frozen=True)
class Run:
    bundle: Bundle
    operation: Event

    @classmethod
    def around(cls, bundle: Bundle, event: Event) -> "Run":
        """The run that an event belongs to. Outside any operation, that is its outermost ancestor."""
        line = [event, *bundle.ancestors(event)]
        return cls(bundle, next(filter(is_operation, line), line[-1]))

    @cached_property
    def events(self) -> list[Event]:
        """Without the operation itself."""
        return self.bundle.descendants(self.operation)

    @cached_property
    def members(self) -> set[Event]:
        return set(self.events)

    def of_kind(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]

    @cached_property
    def queries(self) -> list[Event]:
        """The statements that read or write."""
        return [event for event in self.of_kind("db.query") if not is_control(event)]

    @property
    def failed(self) -> bool:
        return self.operation.failed

    @property
    def refused(self) -> bool:
        """Whether it answered 4xx, which is as often right as wrong."""
        return not self.failed and (self.operation.number("status_code") or 0) >= 400

    @property
    def passed(self) -> bool:
        return not (self.failed or self.refused or self.operation.open or self.operation.status == "unknown")

    @cached_property
    def input(self) -> dict[str, Any]:
        """What it was asked: the variable parts of the path, the query and the body."""
        operation = self.operation
        path, query = split_url(operation.text("url"))
        route = (operation.text("route") or step_name(operation).partition(" ")[2]).strip("/").split("/")
        pairs = zip(reversed(route), reversed(path.strip("/").split("/")), strict=False)
        variables = {pattern.strip("{}<>:^$").rpartition(":")[2]: unquote(v) for pattern, v in pairs if pattern != v}
        body = operation.data.get("request_body", operation.data.get("arguments"))
        given = {"path": variables if path else {}, "query": query, "body": body}
        return {part: held for part, held in given.items() if held not in (None, "", {})}

    @cached_property
    def given(self) -> set[str]:
        """The values in the input, `loosely`."""
        return {loosely(value) for _, value in scalars(self.input)}

    @cached_property
    def crash_words(self) -> str:
        """The messages and source lines of its exceptions, in lower case."""
        words = []
        for event in self.of_kind("exception")[:10]:
            for thrown in (event.data, *event.mappings("chain")):
                frames = thrown.get("frames")
                lines = (
                    [f.get("source") for f in frames if isinstance(f, dict) and f.get("in_app")]
                    if isinstance(frames, list)
                    else []
                )
                words += [thrown.get("message"), *lines[-2:]]
        return " ".join(str(word)[:1000] for word in words if word).lower()


def split_url(url: str) -> tuple[str, dict[str, str]]:
    """What comes before the query, and the query's parameters."""
    start, _, query = url[:8000].partition("?")
    return start, dict(parse_qsl(query, keep_blank_values=True))
