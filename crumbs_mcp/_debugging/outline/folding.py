"""Chooses the steps that say so little of a run that they fold into one line."""

from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, DbRow
from crumbs_core.model.naming import is_control, is_write
from crumbs_mcp._debugging.baseline.differences import MIN_BASELINE_RUNS, differences
from crumbs_mcp._debugging.baseline.features import step_key, steps_of
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.outline.steps import ends_transaction
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._runs.routine import Routine, routine_events
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.writes import is_commit

_MAX_READS_IN_FULL, _MAX_COLUMNS_IN_FULL = 7, 80
_MIN_SHARE_ALIKE = 0.8
_MIN_WEIGHT_TO_SHOW = 5


class Fold(Enum):
    """Why a step is folded, if it is not routine."""

    AS_USUAL = auto()
    """Passing runs read the same."""
    EXISTS = auto()
    """It only found a row to exist."""
    TRANSACTION_END = auto()


def notable_steps(case: Case, findings: Sequence[Finding]) -> set[Event]:
    """Return the steps that a finding or a clear difference from passing runs rests on."""
    notable = {finding.events[0] for finding in findings}
    for run in case.runs:
        notable.update(one.event for one in differences(case, run) if one.weight >= _MIN_WEIGHT_TO_SHOW and one.feature)
    return notable


def folded_steps(
    case: Case, steps: Sequence[Event], notable: Collection[Event], scale: int
) -> dict[Event, Routine | Fold]:
    """Return the steps to fold, each with the reason. The notable ones stay.

    `scale` is how many times as many reads as by default there is room for.
    """
    runs = case.runs or ([Run(case.bundle, case.bundle.head)] if case.bundle.head else [])
    purposes: dict[Event, Routine | Fold] = {event: why for run in runs for event, why in routine_events(run).items()}
    reads = [step for step in steps if _is_read(step) and step not in purposes]
    if _are_many(reads, scale):
        purposes |= dict.fromkeys(filter(_confirms_row, reads), Fold.EXISTS)
        purposes |= {read: Fold.AS_USUAL for run in case.runs for read in _constant_reads(case, run, reads)}
    folded = {step: purposes[step] for step in steps if step in purposes and step not in notable}
    return folded | dict.fromkeys(_idle_transaction_ends(steps, folded), Fold.TRANSACTION_END)


def _is_read(step: Event) -> bool:
    return isinstance(step, DbQuery) and not (is_write(step) or is_control(step) or step.failed)


def _are_many(reads: list[Event], scale: int) -> bool:
    columns = {step_key(read): len(next(iter(DbQuery.rows.of(read)), ())) for read in reads}
    return len(columns) > scale * _MAX_READS_IN_FULL or sum(columns.values()) > scale * _MAX_COLUMNS_IN_FULL


def _confirms_row(read: Event) -> bool:
    """Whether a query selects a constant, and got it."""
    selected = DbQuery.statement.of(read).split(maxsplit=2)[1:2]
    return selected in (["1"], ["?"], ["%s"]) and [list(row.values()) for row in DbQuery.rows.of(read)] == [[1]]


def _constant_reads(case: Case, run: Run, reads: list[Event]) -> Iterator[Event]:
    """Yield the reads that nearly all passing runs made too, with the same result although their input differs."""
    peers = baseline_runs(case, run)
    if len(peers) < MIN_BASELINE_RUNS or all(peer.path == run.path and peer.input == run.input for peer in peers):
        return
    for read in reads:
        alike = (steps_of(peer).get(step_key(read) or "", []) for peer in peers)
        agreeing = sum(_result(read) in map(_result, events) for events in alike)
        if read in run.members and agreeing >= _MIN_SHARE_ALIKE * len(peers):
            yield read


def _result(read: Event) -> object:
    return DbQuery.row_count.of(read), DbQuery.rows.of(read)


def _idle_transaction_ends(steps: Sequence[Event], folded: Collection[Event]) -> Iterator[Event]:
    """Yield the commits and rollbacks that end nothing but folded writes, and each commit that another follows."""
    wrote: set[bool] = set()
    ends: list[Event] = []
    for step in steps:
        if ends_transaction(step):
            if wrote == {False} and not step.failed:
                yield step
            else:
                ends.append(step)
            wrote = set()
        elif isinstance(step, DbQuery | DbRow) and (is_write(step) or step in folded):
            wrote.add(step not in folded)
    for end, following in pairwise(ends):
        if all(isinstance(one, DbQuery) and is_commit(one) for one in (end, following)):
            yield end
