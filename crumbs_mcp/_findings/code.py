"""Places in the application's source code."""

from dataclasses import dataclass

from crumbs_core.model.event import Event

_MAX_LINE_DIGITS = 8


@dataclass(frozen=True)
class CodeLocation:
    file: str
    line: int | None = None
    function: str | None = None

    @classmethod
    def of_caller(cls, event: Event) -> "CodeLocation | None":
        """Return the line that made a query, a call or a log record, if the event names it."""
        file, _, line = event.caller.rpartition(":")
        return cls(file, int(line)) if file and line.isdecimal() and len(line) <= _MAX_LINE_DIGITS else None


@dataclass(frozen=True)
class Hunk:
    """Consecutive lines that a commit changed."""

    path: str
    line: int
    within: str
    """The enclosing function, class or constant, in a Python file."""
    removed: tuple[str, ...]
    added: tuple[str, ...]
