"""Whether a log tells of a failure, and the line that says which."""

from typing import Any

from crumbs_core.model.draft import Status
from crumbs_core.parsing.log_exceptions import ExceptionFinder
from crumbs_core.parsing.log_lines import FAILED_LEVELS, LogLine, judge
from crumbs_core.parsing.log_signs import Sign

_FAILURES = frozenset((Sign.ERROR, Sign.STEP_FAILED, Sign.JOB_FAILED))


class LogOutcome:
    """A log failed if it has an error that no later verdict of success overrules."""

    def __init__(self) -> None:
        self.status: Status = "unknown"
        self.error = ""
        self._step_failed = False
        self._exceptions = ExceptionFinder()

    def add(self, line: LogLine, data: dict[str, Any]) -> None:
        """Take in the next entry, with the data of its event."""
        if "level" in data and data["level"] not in FAILED_LEVELS and "default_level" not in data:
            return
        for text, sign, exception in judge(line, data, self._exceptions, 0):
            if exception:
                text, sign = exception[1], Sign.ERROR
            if sign in _FAILURES:
                self.status = "error"
                if not self._step_failed and (sign != Sign.JOB_FAILED or not self.error):
                    self.error = text.strip()
                self._step_failed |= sign == Sign.STEP_FAILED
            elif sign == Sign.JOB_PASSED and not self._step_failed:
                self.status, self.error = "ok", ""
