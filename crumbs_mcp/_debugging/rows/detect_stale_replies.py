"""A reply with a value that the database has since changed, and that the run did not read."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_mcp._debugging.caches.staleness import stale_entries
from crumbs_mcp._debugging.rows.caches import cache_filler, unread_writes
from crumbs_mcp._debugging.rows.stale_values import is_of_other_row, stale_values
from crumbs_mcp._debugging.rows.writers import ExplainedChange, OtherRun, explain_change, other_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT

_MIN_WEIGHT = 5


@dataclass(frozen=True)
class StaleReply:
    path: str
    value: object
    current_value: object
    made_queries: bool
    written_by: ExplainedChange
    last_read_by: OtherRun | None


def detect(case: Case) -> Iterator[Finding]:
    for run in case.runs:
        if finding := _stale_reply(case, run):
            yield finding


def _stale_reply(case: Case, run: Run) -> Finding | None:
    known = [part for parts in stale_entries(case).values() for part in parts if part.was_used or part.is_tolerated]
    for write in unread_writes(case, run):
        change = write.change
        if any(part.change.row_id == change.row_id for part in known):  # the recorded entry tells more than a guess
            continue
        if not write.is_latest or write.weight < _MIN_WEIGHT or change.committed_at >= run.operation.ts:
            continue
        if candidates := stale_values(run, change):
            stale = next((one for one in candidates if not is_of_other_row(run, change, one)), candidates[0])
            filler = cache_filler(case, run)
            facts = StaleReply(
                stale.path,
                stale.value,
                None if stale.current is ABSENT else stale.current,
                made_queries=bool(run.queries),
                written_by=explain_change(case, run, change),
                last_read_by=other_run(run, filler) if filler else None,
            )
            return Finding(Rule.STALE_REPLY, facts, [run.operation], reports=[change])
    return None
