"""Folds the steps that say little of a run into one line."""

from collections import Counter
from collections.abc import Iterator, Sequence

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, DbRow, HttpServer
from crumbs_core.model.naming import is_control, is_write
from crumbs_mcp._debugging.baseline.differences import MIN_BASELINE_RUNS, differences
from crumbs_mcp._debugging.baseline.features import step_key, steps_of
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.outline.steps import ends_transaction
from crumbs_mcp._render import phrases
from crumbs_mcp._render.page import Page, SectionLine
from crumbs_mcp._render.priorities import Priority
from crumbs_mcp._render.quoting import name
from crumbs_mcp._runs.routine import Routine, routine_events
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.writes import executions

_MAX_READS_IN_FULL, _MAX_COLUMNS_IN_FULL = 7, 80
_MIN_SHARE_ALIKE = 0.8
_MIN_WEIGHT_TO_SHOW = 5
_AS_ALWAYS = "as in passing runs"
_PURPOSES = {
    Routine.FIXTURES: "of fixtures",
    Routine.SCHEMA: "of the schema",
    Routine.CONNECTION: "to set up the connection",
    Routine.SESSION: "of the session",
    Routine.LOGIN: "of the login",
}


def folded_steps(page: Page, steps: Sequence[Event]) -> dict[Event, str]:
    """Return the steps to fold, each with the words for its purpose. What a finding or difference rests on stays."""
    case = page.case
    runs = case.runs or ([Run(case.bundle, case.bundle.head)] if case.bundle.head else [])
    purposes = {event: _PURPOSES[purpose] for run in runs for event, purpose in routine_events(run).items()}
    reads = [step for step in steps if _is_read(step) and step not in purposes]
    if _are_many(page, reads):
        purposes |= dict.fromkeys(filter(_confirms_row, reads), "that only found a row to exist")
        purposes |= {read: _AS_ALWAYS for run in case.runs for read in _constant_reads(page, run, reads)}
    notable = {finding.events[0] for finding in page.findings}
    for run in case.runs:
        notable.update(one.event for one in differences(case, run) if one.weight >= _MIN_WEIGHT_TO_SHOW and one.feature)
    folded = {step: purposes[step] for step in steps if step in purposes and step not in notable}
    return folded | dict.fromkeys(_idle_transaction_ends(steps, folded), "")


def folded_line(folded: dict[Event, str]) -> Iterator[SectionLine]:
    """Yield a line such as `Folded: 9 queries of fixtures (users, orders), 1 of the session`."""
    parts: list[str] = []
    noun = ("query", "queries") if all(isinstance(step, DbQuery) for step in folded) else ("step", "steps")
    for purpose in Counter(filter(None, folded.values())):
        steps = [step for step in folded if folded[step] == purpose and not ends_transaction(step)]
        if not steps:
            continue
        queries = [step for step in steps if isinstance(step, DbQuery)]
        count = str(executions(steps)) if parts else phrases.count(executions(steps), *noun)
        worth_naming = [query for query in queries if is_write(query) or purpose == _AS_ALWAYS]
        named = [name(query.table, 40) for query in worth_naming if query.table]
        named += [name(step.name, 60) for step in steps if isinstance(step, HttpServer)]
        parts.append(f"{count} {purpose}" + (f" ({phrases.listed(named)})" if named else ""))
    if parts:
        yield SectionLine.citing(Priority.FOLDED_STEPS, f"  Folded: {', '.join(parts)}", list(folded))


def _is_read(step: Event) -> bool:
    return isinstance(step, DbQuery) and not (is_write(step) or is_control(step) or step.failed)


def _are_many(page: Page, reads: list[Event]) -> bool:
    columns = {step_key(read): len(next(iter(DbQuery.rows.of(read)), ())) for read in reads}
    return len(columns) > page.scaled(_MAX_READS_IN_FULL) or sum(columns.values()) > page.scaled(_MAX_COLUMNS_IN_FULL)


def _confirms_row(read: Event) -> bool:
    """Whether a query selects a constant, and got it."""
    selected = DbQuery.statement.of(read).split(maxsplit=2)[1:2]
    return selected in (["1"], ["?"], ["%s"]) and [list(row.values()) for row in DbQuery.rows.of(read)] == [[1]]


def _constant_reads(page: Page, run: Run, reads: list[Event]) -> Iterator[Event]:
    """Yield the reads that nearly all passing runs made too, with the same result although their input differs."""
    peers = baseline_runs(page.case, run)
    if len(peers) < MIN_BASELINE_RUNS or all(peer.path == run.path and peer.input == run.input for peer in peers):
        return
    for read in reads:
        alike = (steps_of(peer).get(step_key(read) or "", []) for peer in peers)
        agreeing = sum(_result(read) in map(_result, events) for events in alike)
        if read in run.members and agreeing >= _MIN_SHARE_ALIKE * len(peers):
            yield read


def _result(read: Event) -> object:
    return DbQuery.row_count.of(read), DbQuery.rows.of(read)


def _idle_transaction_ends(steps: Sequence[Event], folded: dict[Event, str]) -> Iterator[Event]:
    """Yield the commits and rollbacks that end nothing but folded writes."""
    wrote: set[bool] = set()
    for step in steps:
        if ends_transaction(step):
            if wrote == {False} and not step.failed:
                yield step
            wrote = set()
        elif isinstance(step, DbQuery | DbRow) and (is_write(step) or step in folded):
            wrote.add(step not in folded)
