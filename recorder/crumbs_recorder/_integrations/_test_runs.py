"""The bundle of one test, whichever runner runs it."""

from __future__ import annotations

from crumbs_recorder._core.spans import Span, emit
from crumbs_recorder._execution import runs
from crumbs_recorder._execution.exceptions import error_text, record_exception
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_bundle_id, process_bundle
from crumbs_recorder._shared.snapshot import plain_text

_MAX_OUTPUT = 16_000
_FAILURES = ("failed", "error")


def note_body_start(test: Span) -> None:
    """The test's fixtures are done. A `setUp` that follows them says so again."""
    test.data["body_from_ms"] = (real.now() - test.event["ts"]) * 1000


def note_body_end(test: Span) -> None:
    """The teardown begins."""
    test.data.setdefault("body_until_ms", (real.now() - test.event["ts"]) * 1000)


class RunningTest:
    """From a test's setup to its teardown."""

    def __init__(self, runner: str, name: str) -> None:
        self.span = Span("test", plain_text(name), {}, new_bundle_id())
        self._runner = runner
        self._token = self.span.enter()
        runs.trace(self.span)

    def note_failure(self, outcome: str, cause: BaseException | str, output: str = "") -> None:
        """The first failure decides."""
        data = self.span.data
        if not isinstance(cause, str):
            record_exception(cause, handled=False, within=self.span)
        if data.get("outcome") not in _FAILURES:
            data["outcome"] = outcome
            data["message"] = plain_text(cause if isinstance(cause, str) else error_text(cause))
            if output:
                data["output"] = plain_text(output, _MAX_OUTPUT)

    def note_outcome(self, outcome: str, reason: str | None = None) -> None:
        """The test has passed, or was skipped for a reason."""
        if "outcome" not in self.span.data:
            self.span.data["outcome"] = outcome
            if reason is not None:
                self.span.data["message"] = plain_text(reason)

    def finish(self) -> None:
        span = self.span
        span.leave(self._token)
        outcome = span.data.get("outcome")
        if outcome not in _FAILURES:
            span.finish("ok" if outcome else "unknown")
        else:
            span.finish("error")
            # This links the command's bundle to the test's.
            data = {"level": "info", "message": f"FAILED {span.event['name']}: see bundle {span.cid[:8]}"}
            emit("log", self._runner, data, cid=process_bundle(), parent=None, links=[{"cid": span.cid, "id": span.id}])
