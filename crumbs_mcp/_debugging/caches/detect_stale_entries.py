"""A run used an entry of a cache that was built from rows which have changed since."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.kinds import Cache
from crumbs_mcp._debugging.caches.staleness import Stale, stale_entries
from crumbs_mcp._debugging.rows.writers import ExplainedChange, OtherRun, explain_change, other_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run

_MAX_FINDINGS = 2


@dataclass(frozen=True)
class StaleEntry:
    stale: Stale
    written_by: OtherRun
    changed_by: ExplainedChange
    invalidated: list[Cache]
    """What the run that changed the row deleted from the cache."""


def detect(case: Case) -> Iterator[Finding]:
    found = [parts for parts in stale_entries(case).values() if parts[0].was_used and not parts[0].is_tolerated]
    for parts in list({parts[0].change: parts for parts in reversed(found)}.values())[::-1][:_MAX_FINDINGS]:
        stale = parts[0]
        run = Run.around(case.bundle, stale.read)
        facts = StaleEntry(
            stale,
            other_run(run, stale.written.run, stale.written.event),
            explain_change(case, run, stale.change),
            [one for one in stale.change.run.of(Cache) if one.operation in ("delete", "clear") and not one.failed],
        )
        yield Finding(Rule.STALE_ENTRY, facts, [stale.read], reports=[part.change for part in parts])
