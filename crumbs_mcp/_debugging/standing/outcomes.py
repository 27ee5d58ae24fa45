"""How a run ended, in a form that can be compared with another run's."""

from dataclasses import dataclass

from crumbs_core.model.event import text_of
from crumbs_core.model.kinds import ExceptionEvent, Http, HttpServer, Process, Test
from crumbs_core.model.repeats import leads_to_login
from crumbs_mcp._runs.run import Run


@dataclass(frozen=True)
class Outcome:
    """`ending` is a status code, `passed`, `skipped` or the like. The other texts are recorded ones."""

    ending: str
    failed: bool
    error: str = ""
    file: str = ""
    """With `function` and `line`, where the project's code raised the error."""
    function: str = ""
    line: int = 0
    location: str = ""
    """Where a redirect leads."""
    to_login: bool = False


def outcome_of(run: Run) -> Outcome:
    operation, ending = run.operation, _ending(run)
    if isinstance(operation, Http) and 300 <= (operation.status_code or 0) < 400 and not run.failed:
        location = text_of(operation.response_headers.get("location"))
        return Outcome(ending, False, location=location, to_login=leads_to_login(operation))
    exceptions = sorted(run.of(ExceptionEvent), key=lambda one: bool(one.handled or one.propagated))
    if not (run.failed and exceptions):
        return Outcome(ending, run.failed, Test.message.of(operation) or operation.error)
    message = exceptions[0].message.partition("\n +  ")[0]  # pytest goes on with objects and their addresses
    error = f"{exceptions[0].type or exceptions[0].name}: {message}".removesuffix(": ")
    for frame in exceptions[0].own_frames[:1]:
        return Outcome(ending, True, error, frame.file, frame.function, int(frame.line or 0))
    return Outcome(ending, True, error)


def _ending(run: Run) -> str:
    operation = run.operation
    if isinstance(operation, Http):
        cut_off = HttpServer.cut_off.of(operation) or HttpServer.disconnected.of(operation)
        code = f"{operation.status_code:.0f}" if operation.status_code else "no reply"
        return f"{code}, cut off" if cut_off and operation.status_code else code
    if isinstance(operation, Process) and operation.exit_code is not None:
        return f"exit {operation.exit_code:.0f}"
    if run.failed:
        return "failed"
    return "skipped" if Test.outcome.of(operation) == "skipped" else "passed" if run.passed else "unfinished"
