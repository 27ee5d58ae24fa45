"""Requests that were sent again."""

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.contrast.peers import earlier_runs
from crumbs_mcp._analysis.runs import Run
from crumbs_mcp._analysis.writes import changed_columns
from crumbs_mcp._bundles.event import Event

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def original(case: Case, run: Run) -> Run | None:
    """The last run before this one that was asked the very same and also changed something."""
    if not effects(run) or not run.input:
        return None
    same = (other for other in earlier_runs(case, run) if identity(other) == identity(run))
    return next((other for other in same if effects(other)), None)


def identity(run: Run) -> str:
    """Equal for two requests that ask the same, on behalf of the same caller as far as that shows."""
    headers = run.operation.mapping("request_headers")
    telling = {name: held for name, held in headers.items() if any(w in name for w in ("idempot", "user", "tenant"))}
    return str([run.input, telling])


def effects(run: Run) -> list[Event]:
    """The rows that it changed, and the calls by which it may have changed something elsewhere."""
    rows = [
        e for e in run.of_kind("db.row") if not (e.data.get("before") and e.data.get("after")) or changed_columns(e)
    ]
    return rows + [call for call in run.of_kind("http.client") if call.text("method").upper() not in SAFE_METHODS]
