"""An excerpt is the part of another run that an export's findings rest on.

Its lines are chained like a bundle's. They keep their numbers, so that citations hold, and each has `"excerpt": true`.
"""

from collections.abc import Iterable
from typing import Any

from crumbs_core.model.lines import reseal_record

OMITTED = "<dropped: not part of this excerpt>"
"""Stands for a value that no finding rests on. Redaction keeps it, as it keeps every mask."""
SUSPECTS_KEY = "suspects"
"""Under this key an export carries a bundle's ranking of suspects, beside its commits."""
HISTORY_KEY = "history"
"""And under this one, how often the bundle's failure had happened."""


def seal_excerpt(records: Iterable[dict[str, Any]]) -> tuple[list[bytes], str]:
    """The lines of an excerpt with these events, and its last hash."""
    lines, head = [], ""
    for record in records:
        line, head = reseal_record(record | {"excerpt": True}, head)
        lines.append(line)
    return lines, head


def without_attachment(record: dict[str, Any]) -> dict[str, Any]:
    """An excerpt never has an attachment, because that would be another person's data in full."""
    return record | {"attachment": OMITTED} if "attachment" in record else record


def expected_seq(record: dict[str, Any] | None, previous: int) -> int:
    """The number that a line must have after another: the next, or in an excerpt any higher one."""
    seq = record.get("seq") if record and record.get("excerpt") else None
    return seq if type(seq) is int and seq > previous else previous + 1
