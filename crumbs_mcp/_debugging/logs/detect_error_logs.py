"""Log records at the error level or above."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crumbs_core.model.event import text_of
from crumbs_core.model.kinds import (
    Log,
)
from crumbs_core.model.naming import message_shape
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule


@dataclass(frozen=True)
class LoggedError:
    record: Log
    message: str
    attributes: dict[str, Any]
    count: int


def detect(case: Case) -> Iterator[Finding]:
    # The numbered lines of a text log mean something only among their neighbours: see `detect_error_lines`.
    errors = [record for record in case.bundle.of(Log) if record.failed and not record.has(Log.line)]
    for group in groups(errors, lambda record: (record.service, message_shape(_message(record)))):
        first = group[0]
        facts = LoggedError(first, _message(first), first.attributes, case.bundle.count(group))
        yield Finding(Rule.ERROR_LOGGED, facts, group)


def _message(record: Log) -> str:
    """A record that was logged by hand may have its message under `text`."""
    return record.message or text_of(record.data.get("text")) or record.name
