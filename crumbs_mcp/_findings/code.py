"""Places in the application's source code."""

from dataclasses import dataclass

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Thrown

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

    @classmethod
    def of_exception(cls, exception: Thrown) -> "CodeLocation | None":
        """Return the innermost line of the application's own code in an exception's stack."""
        frame = next((frame for frame in exception.own_frames if frame.file), None)
        if frame is None:
            return None
        return cls(frame.file, int(frame.line) if frame.line else None, frame.function or None)


@dataclass(frozen=True)
class Hunk:
    """Consecutive lines that a commit changed."""

    path: str
    line: int
    within: str
    """The enclosing function, class or constant, in a Python file."""
    removed: tuple[str, ...]
    added: tuple[str, ...]

    @property
    def location(self) -> CodeLocation:
        return CodeLocation(self.path, self.line, self.within or None)
