"""A reply that differs from an earlier one, although the input and all that was read are the same."""

from crumbs_mcp._debugging.baseline.peers import peers
from crumbs_mcp._findings.case import Case
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import quote, shown
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, changes_between, is_incidental


def changed_reply(case: Case, run: Run) -> str | None:
    """A line that sets the two replies side by side, if the last such run ran other code."""
    before = next((peer for peer in peers(case, run) if peer.input == run.input and _fed(peer) == _fed(run)), None)
    if not before or before.operation.ts > run.operation.ts or _code(before) == _code(run) or run.failed:
        return None
    found = changes_between(before.operation.data.get("response_body"), run.operation.data.get("response_body"))
    changes = [(path, was, now) for path, was, now in found if was is not ABSENT and not is_incidental(path, was)]
    if not changes:
        return None
    listed = "; ".join(f"{path or 'body'}: {shown(was, 60)} -> {shown(now, 60)}" for path, was, now in changes[:4])
    place = phrases.cite([before.operation.seq], case.source.short(before.bundle.id))
    return f"The same input and rows got another reply before {place}: {quote(listed, 400)}"


def _fed(run: Run) -> list[object]:
    return [event.data.get("rows", event.data.get("response_body")) for event in run.of_kind("db.query", "http.client")]


def _code(run: Run) -> tuple[str, str]:
    return run.operation.text("commit"), run.operation.text("dirty")
