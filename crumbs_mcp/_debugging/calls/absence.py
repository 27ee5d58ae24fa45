"""Why a bundle has no calls to show."""

from collections.abc import Sequence
from enum import Enum, auto

from crumbs_core.model.bundle import Bundle
from crumbs_mcp._debugging.calls.traced_run import TracedRun
from crumbs_mcp._runs.traces import traced_runs


class Absence(Enum):
    UNREADABLE = auto()
    EXCERPT = auto()
    NOT_KEPT = auto()
    IMPORTED = auto()
    UNFINISHED = auto()
    NOT_TRACED = auto()


def why_absent(bundle: Bundle, runs: Sequence[TracedRun]) -> Absence:
    """Give the reason for a bundle whose readable traces, if it has any, name no function."""
    if bundle.received_in_part or any(run.trace.excerpt for run in runs):
        return Absence.EXCERPT
    if len(traced_runs(bundle)) > len(runs):
        return Absence.UNREADABLE
    if runs_without_calls(bundle):
        return Absence.NOT_KEPT
    if bundle.overview.imported:
        return Absence.IMPORTED
    return Absence.UNFINISHED if bundle.head and bundle.head.open else Absence.NOT_TRACED


def runs_without_calls(bundle: Bundle) -> list[int]:
    """Return the seqs of the operations that were traced, and whose calls were not kept."""
    with_trace = {run.operation for run in traced_runs(bundle)}
    return [event.seq for event in bundle.events if "blocks" in event.record and event not in with_trace]
