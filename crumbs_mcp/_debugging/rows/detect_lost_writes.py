"""Writes that left no trace: they matched no row, were rolled back, or were never committed."""

from collections.abc import Iterator

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_write, statement_shape
from crumbs_mcp._debugging.baseline.differences import is_routine
from crumbs_mcp._debugging.rows.retries import was_made_up_for, was_redone
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, describe_change, label, statement
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.writes import executions, is_whole, rollbacks, uncommitted

_CHECKED = 20
_MOST_LISTED = 1000
"""The recorder lists no more writes for one rollback."""


def detect(case: Case) -> Iterator[Evidence]:
    bundle = case.bundle
    # A lost write matters most where the caller was told that all went well.
    passed = bundle.overview.status == "ok"
    if any(run.refused for run in case.runs[:1]):  # it said so
        return
    missed = [
        event
        for event in bundle.of_kind("db.query")
        if event.number("row_count") == 0 and not event.failed and event.text("operation") in ("UPDATE", "DELETE")
    ]
    for group in groups(missed, lambda event: (event.text("database"), statement_shape(event))):
        event = group[0]
        if _is_harmless(case, event) or all(was_made_up_for(case, write) for write in group[:_CHECKED]):
            continue
        yield Evidence(
            f"{label(event)} matched no row (0 rows){at(event)}{_times(bundle, group)}",
            76 if passed else 66,
            group,
            [statement(event)],
        )

    for rollback, writes in rollbacks(bundle):
        writes = [write for write in writes if write.number("row_count") != 0]
        if not writes or _is_intended(case, rollback, writes):
            continue
        what = ", ".join(dict.fromkeys(map(label, writes[:4])))
        reason = at(rollback) + (f": {quote(rollback.text('reason'))}" if rollback.text("reason") else "")
        count = phrases.count(executions(writes), "write was", "writes were")
        exact = is_whole(bundle) and len(rollback.texts("rolled_back")) < _MOST_LISTED
        title = f"{count if exact else f'At least {count}'} rolled back{reason} ({what})"
        changes = [describe_change(row) for write in writes[:4] for row in bundle.children(write)[:2]]
        details = [f"Undone: {change}" for change in changes or [statement(writes[0])]]
        yield Evidence(
            title + (", yet the run ended well" if passed else ""), 78 if passed else 50, [*writes, rollback], details
        )

    if writes := uncommitted(bundle):
        title = f"{label(writes[0])}{at(writes[0])} had not been committed when the run ended{_times(bundle, writes)}"
        yield Evidence(title, 72 if passed else 48, writes, [statement(writes[0])])


def _times(bundle: Bundle, writes: list[Event]) -> str:
    count = executions(writes)
    if count == 1:
        return ""
    return f" ({count} times)" if is_whole(bundle) else f" (at least {count} times)"


def _is_intended(case: Case, rollback: Event, writes: list[Event]) -> bool:
    """Tell whether a test is clearing up, or a retry did the writes again."""
    run = Run.around(case.bundle, writes[0])
    if run.operation.kind == "test" and (run.passed or not rollback.text("reason").startswith("after ")):
        return True
    return all(was_redone(case, write) for write in writes[:_CHECKED])


def _is_harmless(case: Case, write: Event) -> bool:
    """It tidies up beside a write that took effect, its reply owns up to a count of 0, or it is usual."""
    run = Run.around(case.bundle, write)
    deletes = write.text("operation") == "DELETE"
    done = {query.text("operation") for query in run.queries if is_write(query) and query.number("row_count")}
    reply = run.operation.mapping("response_body")
    owns_up = len(reply) == 1 and any(type(held) is int and held == 0 for held in reply.values())
    return (
        "DELETE" in done
        or (deletes and (bool(done) or owns_up))
        or is_routine(case, write, lambda usual: any(other.number("row_count") == 0 for other in usual))
    )
