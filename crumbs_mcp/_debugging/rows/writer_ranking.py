"""Ranks the other runs that changed a run's rows, for the changes that no finding reports."""

from collections.abc import Hashable
from dataclasses import dataclass

from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._debugging.rows.caches import unread_writes
from crumbs_mcp._debugging.rows.changes import RowChange
from crumbs_mcp._debugging.rows.history import change_behind, relevant_writes
from crumbs_mcp._debugging.rows.used_values import is_used
from crumbs_mcp._debugging.rows.writers import findings_in
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._runs.run import Run

_MAX_WRITERS = 5
_MAX_DIFFERENCES = 6
_MIN_WEIGHT_BEHIND_DIFFERENCE = 2
_HAS_FINDINGS_BONUS = 4


@dataclass(frozen=True)
class RankedWriter:
    changes: list[RowChange]
    """The changes of one run, the heaviest first."""
    weight: float


def ranked_writers(case: Case, run: Run, already_reported: set[Hashable]) -> list[RankedWriter]:
    """Return the runs that changed this run's rows, the heaviest first."""
    told = {change.row_id for change in already_reported if isinstance(change, RowChange)}
    weights = {
        change: weight
        for change, weight in _weights(case, run).items()
        if change not in already_reported and (change.before or change.row_id not in told)
    }
    heaviest_first = sorted(weights, key=lambda change: (-weights[change], -change.event.ts))
    writers = []
    for changes in groups(heaviest_first, lambda change: change.run)[:_MAX_WRITERS]:
        bonus = _HAS_FINDINGS_BONUS if findings_in(case, changes[0].run) else 0
        writers.append(RankedWriter(changes, weights[changes[0]] + bonus))
    return sorted(writers, key=lambda writer: -writer.weight)


def _weights(case: Case, run: Run) -> dict[RowChange, float]:
    """A change that is behind a difference from the baseline gains that difference's weight."""
    used = [write for write in relevant_writes(case, run) if write.weight > 0 and is_used(run, write)]
    weights = {write.change: write.weight for write in [*unread_writes(case, run), *used] if write.weight > 0}
    for difference in differences(case, run)[:_MAX_DIFFERENCES]:
        change = change_behind(case, run, difference)
        if change and (change.before or change in weights):
            weights[change] = max(weights.get(change, 0), _MIN_WEIGHT_BEHIND_DIFFERENCE) + difference.weight
    return weights
