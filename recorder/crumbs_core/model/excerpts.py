"""An excerpt is the part of another run that a ticket's findings rest on.

Its lines are chained as a bundle's are. They keep their numbers, for citations, and each has `"excerpt": true`.
"""

from collections.abc import Iterable
from typing import Any

from crumbs_core.model.lines import seal

OMITTED = "<dropped: not part of this excerpt>"
"""Stands for a value that no finding rests on. Redaction keeps it, as it does every mask."""


def seal_excerpt(records: Iterable[dict[str, Any]]) -> tuple[list[bytes], str]:
    """The lines of an excerpt with these events, and its last hash."""
    lines, head = [], ""
    for record in records:
        line, head = seal({key: value for key, value in record.items() if key != "hash"} | {"excerpt": True}, head)
        lines.append(line)
    return lines, head


def due_seq(record: dict[str, Any] | None, previous: int) -> int:
    """The number that a line must have after another: the next, or in an excerpt any higher one."""
    seq = record.get("seq") if record and record.get("excerpt") else None
    return seq if type(seq) is int and seq > previous else previous + 1
