"""Which of the changes by other runs bear on this one, and how much."""

from dataclasses import dataclass

from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.baseline.differences import Difference
from crumbs_mcp._debugging.baseline.peers import peers
from crumbs_mcp._debugging.baseline.profile import table_and_column
from crumbs_mcp._debugging.rows.changes import Change, changes_to
from crumbs_mcp._debugging.rows.lookups import Lookup, across_joins, lookups, of_query, of_row
from crumbs_mcp._debugging.rows.places import own_place
from crumbs_mcp._debugging.rows.statements import conditions, parsed
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import loosely
from crumbs_mcp._runs.writes import changed_values, emptied

_MAX_LOOKUPS = 150


@dataclass(frozen=True, eq=False)
class Bearing:
    """A change, and the lookup that led to it."""

    change: Change
    lookup: Lookup
    weight: float
    latest: bool
    """No later change to the same columns of that row is known."""
    fresh: bool
    """It came after the operation last passed."""


def history(case: Case, run: Run) -> list[Bearing]:
    """The weightiest first."""
    return case.derived(_history, run)


def weigh(case: Case, run: Run, pending: list[Lookup]) -> list[Bearing]:
    """The changes to the rows of some lookups, the weightiest first."""
    last_passed = max(
        (peer.operation.ts for peer in peers(case, run) if peer.operation.ts < run.operation.ts), default=0
    )
    best: dict[Change, Bearing] = {}
    asked: set[tuple[str, str, str]] = set()
    for lookup in pending:  # grows, by the rows that joins lead to
        question = own_place(lookup.query, lookup.table), lookup.table, str(lookup.where)
        if question in asked or len(asked) >= _MAX_LOOKUPS:
            continue
        asked.add(question)
        later: dict[tuple[str, str], set[str]] = {}
        for change in changes_to(case, run, lookup):
            overwritten = later.setdefault(change.row, set())
            latest, fresh = change.missed or not change.columns <= overwritten, change.event.ts > last_passed
            overwritten |= change.columns if change.lasting else set()
            weight = _weight(change, lookup) + 2 * fresh - 2 * (not latest) - 3 * (not lookup.where)
            if change not in best or weight > best[change].weight:
                best[change] = Bearing(change, lookup, weight, latest, fresh)
            if lookup.where:
                cells = {
                    (lookup.table, column.lower()): held for column, held in (change.after or change.before).items()
                }
                # A join that leads back to a table whose rows the query has chosen would bring in their siblings.
                chosen = {table for (table, _), _ in conditions(lookup.query)}
                joined = across_joins(lookup.query, cells, lookup.table)
                pending += [far for far in joined if far.table not in chosen or lookup.table in chosen]
    return sorted(best.values(), key=lambda bearing: (-bearing.weight, -bearing.change.event.ts))


def writer_of(case: Case, run: Run, difference: Difference) -> Change | None:
    """The change that gave an odd value to a row that was read."""
    field, seen = difference.field, difference.seen
    if not (field and seen and seen.row) or case.focus:
        return None
    column = field.path.partition(".")[0].partition("[")[0]
    held = next((v for label, v in seen.row.items() if table_and_column(seen.event, label)[1] == column), None)
    exact = [lookup for lookup in of_row(seen.event, seen.row) if lookup.table == field.subject.lower()]
    for lookup in exact or of_query(seen.event):
        for change in changes_to(case, run, lookup):
            in_time = change.lasting and change.after and change.event.ts < seen.event.end
            same = exact or loosely(change.after.get(column)) == loosely(held)
            if in_time and same and _gave(change, column, field.path):
                return change
    # A column may be known only by an alias, or the row by no key: then the value itself must tell.
    updates = (
        bearing.change
        for bearing in history(case, run)
        if bearing.lookup.query is seen.event and bearing.change.before and bearing.change.lasting
    )
    return next((c for c in updates if any(now == held for _, now in changed_values(c.event).values())), None)


def _gave(change: Change, column: str, path: str) -> bool:
    if not change.before:
        return column in change.after
    stem = path.partition("[")[0]
    return any(place.startswith(stem) or stem.startswith(place) for place in changed_values(change.event))


def _history(case: Case, run: Run) -> list[Bearing]:
    return weigh(case, run, list(lookups(run)))


def _weight(change: Change, lookup: Lookup) -> float:
    if not change.lasting or not change.after:
        return 6
    if not change.before:  # a row that a script or a migration put there is no news
        operation = change.run.operation
        return 2 + 3 * lookup.in_vain if is_operation(operation) and operation.kind != "process" else -9
    mentioned = parsed(lookup.query).mentioned
    if not change.columns:
        return -9
    if mentioned is not None and not change.columns & mentioned:
        return 1
    return 5 + 2 * bool(emptied(change.event))
