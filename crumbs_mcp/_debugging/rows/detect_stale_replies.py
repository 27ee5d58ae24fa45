"""A reply with a value that the database has since changed, given without reading it."""

from collections.abc import Iterator

from crumbs_mcp._debugging.rows.caches import builder, unread_history
from crumbs_mcp._debugging.rows.stale import is_other_row, stale_values
from crumbs_mcp._debugging.rows.writers import other_run, writer_lines
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._render.labels import row_name
from crumbs_mcp._render.quoting import name, value

_SURE = 5


def detect(case: Case) -> Iterator[Evidence]:
    for run in case.runs:
        for bearing in unread_history(case, run):
            change = bearing.change
            stale = stale_values(run, change)
            if stale and bearing.latest and bearing.weight >= _SURE and change.committed < run.operation.ts:
                path, held, now, _ = next((one for one in stale if not is_other_row(run, change, one)), stale[0])
                row = row_name(change.event.text("table"), change.event.mapping("key"))
                how = "did not read that value" if run.queries else "made no query"
                title = (
                    f"Stale reply, probably from a cache: {name(path or 'body')} is {value(held, 80)}, "
                    f"but {row} has since changed to {value(now, 80)}, and this run {how}"
                )
                details = writer_lines(case, run, change)
                if source := builder(case, run):
                    details.append(f"Last read by {other_run(case, run, source)}")
                yield Evidence(title, 82, [run.operation], details, tells=[change], apart=True)
                break
