"""An effect that was applied twice: by an identical earlier request, or by a retry within this one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, DbRow, Http, HttpClient, Test
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.baseline.differences import MIN_BASELINE_RUNS, is_usual
from crumbs_mcp._debugging.baseline.selection import baseline_runs, earlier_runs
from crumbs_mcp._debugging.rows.changes import RowChange, changes_to
from crumbs_mcp._debugging.rows.lookups import Lookup
from crumbs_mcp._debugging.rows.repeats import (
    Effect,
    applies_again,
    earlier_duplicate,
    effects,
    is_deliberate_repeat,
    is_known_in_full,
    may_have_effect,
    request_fingerprint,
)
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._debugging.rows.writers import OtherRun, other_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import changes_between, is_identifier, is_volatile, scalars
from crumbs_mcp._runs.writes import changed_rows, is_whole, rolled_back_ids

E = TypeVar("E", bound=Event)
_MAX_SECONDS_APART = 3600
_MAX_RUNS_APART = 2
_MIN_SHARE_OF_DISTINCT_REQUESTS = 0.8
_MAX_COMPARED = 20
_MAX_EFFECTS, _MAX_ATTEMPTS, _MAX_ROWS = 4, 4, 3
_CREATED = 201


@dataclass(frozen=True)
class RepeatedRequest:
    earlier_request: OtherRun
    several_earlier: bool
    earlier_effects: list[Effect]
    effects: list[Effect]


@dataclass(frozen=True)
class RepeatedEffect:
    """A call or a write that one run made several times with identical values."""

    attempts: Sequence[HttpClient | DbQuery]
    """The first few."""
    count: int
    count_is_exact: bool
    rows: list[DbRow]
    """For a write, a row that each of the first attempts changed."""


def detect(case: Case) -> Iterator[Finding]:
    for run in case.runs:
        yield from _repeated_request(case, run)
        yield from _repeated_effects(case, run)


def _repeated_request(case: Case, run: Run) -> Iterator[Finding]:
    first, method = earlier_duplicate(case, run), Http.method.of(run.operation).upper()
    if not first or run.refused or method in ("GET", "HEAD", "OPTIONS") or not _seems_accidental(case, run, first):
        return
    pairs = [
        (old, new)
        for old, new in product(effects(first)[:_MAX_COMPARED], effects(run)[:_MAX_COMPARED])
        if applies_again(old, new)
        if not (method in ("PUT", "DELETE") and isinstance(new, DbRow) and new.before)
        if not (isinstance(old, DbRow) and _was_deleted_since(case, run, first, old))
    ]
    if not pairs:
        return
    earlier = list(dict.fromkeys(old for old, _ in pairs))[:_MAX_EFFECTS]
    own = list(dict.fromkeys(new for _, new in pairs))[:_MAX_EFFECTS]
    duplicates = [other for other in earlier_runs(case, run) if request_fingerprint(other) == request_fingerprint(run)]
    facts = RepeatedRequest(other_run(run, first), len(duplicates) > 1, earlier, own)
    yield Finding(Rule.REQUEST_APPLIED_TWICE, facts, [*own, run.operation], reports=[first])


def _seems_accidental(case: Case, run: Run, first: Run) -> bool:
    """Whether a request is likely a resend of the first one, on a route whose requests are normally distinct."""
    if run.operation.ts - first.operation.ts > _MAX_SECONDS_APART or is_deliberate_repeat(run, first):
        return False
    has_id = any(is_identifier(path) or path.startswith("path.") for path, _ in scalars(run.input))
    if not is_known_in_full(run.input, ignore_secrets=has_id):
        return False
    # Input without an id recurs by chance, so there only a repeat that follows at once counts.
    if not has_id and first not in earlier_runs(case, run)[:_MAX_RUNS_APART]:
        return False
    own = request_fingerprint(run)
    others = [other for other in map(request_fingerprint, baseline_runs(case, run)) if other != own]
    return len(others) >= MIN_BASELINE_RUNS and len(set(others)) >= _MIN_SHARE_OF_DISTINCT_REQUESTS * len(others)


def _was_deleted_since(case: Case, run: Run, first: Run, row: DbRow) -> bool:
    """Whether a row that the first request made or changed has been deleted since."""
    if not row.key:
        return False
    made = RowChange(first.bundle, row)
    by_others = changes_to(case, run, Lookup.of_changed_row(row, made.query))
    by_this_run = [RowChange(run.bundle, own) for own in run.of(DbRow)]
    return any(
        change.row_id == made.row_id and change.took_effect and not change.after and change.event.ts > row.ts
        for change in [*by_others, *by_this_run]
    )


def _repeated_effects(case: Case, run: Run) -> Iterator[Finding]:
    if isinstance(run.operation, Test) and run.passed:  # it repeats itself on purpose
        return
    rolled_back = rolled_back_ids(run.bundle)
    calls = [call for call in run.of(HttpClient) if may_have_effect(call)]
    writes = [query for query in run.queries if is_write(query) and query.row_count and query.params]
    writes = [write for write in writes if write.id not in rolled_back]
    deleted = {str(row.before) for row in run.of(DbRow) if not row.after}
    repeats: list[Sequence[HttpClient | DbQuery]] = [
        *(group for group in _repeats(calls) if _call_applied_again(*group[:2])),
        *(group for group in _repeats(writes) if _write_applied_again(run, group[0], group[1], deleted)),
    ]
    count_is_exact = is_whole(run.bundle) and not any(query.folded for query in run.queries)
    for group in repeats:
        if is_usual(case, run, group[0], lambda _, events: bool(_repeats(events))):
            continue
        rows = [images[0] for attempt in group[:_MAX_ROWS] if (images := changed_rows(run.bundle, attempt))]
        facts = RepeatedEffect(group[:_MAX_ATTEMPTS], len(group), count_is_exact, rows)
        yield Finding(Rule.RETRY_APPLIED_TWICE, facts, list(group))


def _repeats(events: Sequence[E]) -> list[list[E]]:
    """Return the groups of two or more calls or writes with identical values."""
    return [group for group in groups(events, _sent_values) if len(group) > 1]


def _sent_values(event: Event) -> str:
    if isinstance(event, DbQuery):
        return str([event.service, event.database, event.schema, event.statement, event.params])
    return str([event.service, Http.method.of(event), Http.url.of(event), Http.request_body.of(event)])


def _call_applied_again(first: HttpClient, second: HttpClient) -> bool:
    # A secret in a call is most often the caller's own key. In a write it is the data.
    if not is_known_in_full(first.request_body, ignore_secrets=True):
        return False
    # To ask again after a good answer is most often to poll. A body that was not recorded may have differed.
    both_succeeded = all(200 <= (call.status_code or 0) < 300 for call in (first, second))
    body_unknown = not first.has(Http.request_body) and first.request_size != 0
    is_polling = both_succeeded and (body_unknown or not _each_created_something(first, second))
    return applies_again(first, second) and not is_polling


def _each_created_something(first: HttpClient, second: HttpClient) -> bool:
    """Whether both responses say `Created`, or they differ in an id and in nothing but ids and times."""
    if first.status_code == second.status_code == _CREATED:
        return True
    changes = [(path, old) for path, old, _ in changes_between(first.response_body, second.response_body)]
    return any(is_identifier(path) for path, _ in changes) and all(is_volatile(path, old) for path, old in changes)


def _write_applied_again(run: Run, first: DbQuery, second: DbQuery, deleted: set[str]) -> bool:
    if not is_known_in_full(first.params):
        return False
    old_rows, new_rows = (changed_rows(run.bundle, write)[:_MAX_COMPARED] for write in (first, second))
    if not (old_rows and new_rows):
        statement = parsed(first)
        accumulates = bool(statement.adjusted) or (first.operation == "INSERT" and not statement.assigned)
        return accumulates and first.row_count == 1
    return any(
        applies_again(old, new) and str(old.after) not in deleted and (old.before or _same_values(old, new))
        for old, new in product(old_rows, new_rows)
    )


def _same_values(first: DbRow, second: DbRow) -> bool:
    """Whether two new rows differ only in ids and times. Rows that an INSERT takes from a query may differ in more."""
    return all(
        value == second.after.get(column) or column in first.key or is_volatile(column, value)
        for column, value in first.after.items()
    )
