"""Follows the index from a lookup to the changes that other runs made to its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.keys import missed_key, row_key, table_key
from crumbs_core.model.kinds import DbEvent, DbQuery, DbRow
from crumbs_core.model.origin import may_share_data
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._debugging.rows.indexed import indexed_events
from crumbs_mcp._debugging.rows.lookups import Lookup
from crumbs_mcp._debugging.rows.places import may_share_system, places
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import SECRET, is_volatile, normalize, scalars
from crumbs_mcp._runs.writes import (
    changed_columns,
    changed_values,
    is_commit,
    may_share_connection,
    rolled_back_ids,
    uncommitted,
)

RowId = tuple[str, str]

_CHANGES_PER_KEY = 12
_CHANGES_IN_TABLE = 40
_MISSED_WRITES = 5


@dataclass(frozen=True)
class RowChange:
    """A changed row, or the query of a write that missed: it failed or matched no row."""

    bundle: Bundle
    event: DbEvent

    @cached_property
    def run(self) -> Run:
        return Run.around(self.bundle, self.event)

    @property
    def query(self) -> DbEvent:
        """The statement that made the change. A row that was logged without one stands for it."""
        parent = self.bundle.by_id.get(self.event.parent or "")
        return parent if isinstance(parent, DbQuery) and not self.missed else self.event

    @property
    def missed(self) -> bool:
        return isinstance(self.event, DbQuery)

    @cached_property
    def rolled_back(self) -> bool:
        return self.query.id in rolled_back_ids(self.bundle)

    @cached_property
    def took_effect(self) -> bool:
        return not (self.missed or self.rolled_back or self.query in uncommitted(self.bundle))

    @cached_property
    def committed_at(self) -> float:
        """When others could first see the change, as far as that is known."""
        query = self.query
        if DbQuery.in_transaction.of(query) is False:
            return self.event.ts
        commits = (
            other.ts
            for other in self.bundle.of(DbQuery)
            if is_commit(other) and other.ts >= query.ts and may_share_connection(other, query)
        )
        return max(self.event.ts, next(commits, 0))

    @property
    def table(self) -> str:
        """In lower case."""
        return self.event.table.lower()

    @property
    def key(self) -> dict[str, Any]:
        return DbRow.key.of(self.event)

    @property
    def before(self) -> dict[str, Any]:
        """Empty for an insert."""
        return DbRow.before.of(self.event)

    @property
    def after(self) -> dict[str, Any]:
        """Empty for a delete."""
        return DbRow.after.of(self.event)

    @property
    def row_id(self) -> RowId:
        """Equal for the changes to one row of one place. A row without a readable key equals no other."""
        key = self.key
        return self.table, str(key if key and SECRET not in key.values() else id(self.event))

    @property
    def columns(self) -> set[str]:
        """The columns that changed, in lower case. For an insert or a delete that is all of them."""
        if isinstance(self.event, DbRow) and self.before and self.after:
            return {column.lower() for column in changed_columns(self.event)}
        return {column.lower() for column in self.before or self.after}

    @property
    def values(self) -> dict[str, tuple[Any, Any]]:
        """The old and the new value at each path that an update changed."""
        return changed_values(self.event) if isinstance(self.event, DbRow) else {}


def changes_to(case: Case, run: Run, lookup: Lookup) -> list[RowChange]:
    """Return what other runs did to a lookup's rows until this run ended, the newest first."""
    for_rows, for_missed_writes = _key_queries(case, run, lookup)
    found = changes_under(case, run, lookup.query, for_rows)
    if for_rows and not found and lookup.where and lookup.found_nothing:  # the row may be there in another spelling
        keys = (table_key(place, lookup.table) for place in places(case, lookup.query, lookup.table))
        for_table = [KeyQuery(key, before=run.operation.end, limit=_CHANGES_IN_TABLE) for key in keys]
        found = changes_under(case, run, lookup.query, for_table)
    found = [change for change in found if lookup.matches(change.before) or lookup.matches(change.after)]
    missed = changes_under(case, run, lookup.query, for_missed_writes)
    return _newest_first([*_of_current_rows(found, lookup), *(one for one in missed if _targets_rows(one, lookup))])


def prefetch_changes(case: Case, run: Run, lookups: Iterable[Lookup]) -> None:
    """Load in one batch what `changes_to` needs for many lookups."""
    indexed_events(case, [query for lookup in lookups for part in _key_queries(case, run, lookup) for query in part])


def changes_under(case: Case, run: Run, query: DbEvent, key_queries: Iterable[KeyQuery]) -> list[RowChange]:
    """Return other runs' changes under some keys of the index, in the database of a query, the newest first."""
    changes = (case.derived(_shared_change, *found) for found in indexed_events(case, key_queries))
    return _newest_first(
        change
        for change in changes
        if change.bundle.id != run.bundle.id or change.run.operation.id != run.operation.id
        if may_share_system(query, change.query) and may_share_data(query, change.event)
        if change.bundle.overview.shares_environment(run.bundle.overview)
    )


def _shared_change(case: Case, bundle: Bundle, event: DbEvent) -> RowChange:
    """One object stands for a change throughout a case, so that its cached properties are worked out once."""
    return RowChange(bundle, event)


def _key_queries(case: Case, run: Run, lookup: Lookup) -> tuple[list[KeyQuery], list[KeyQuery]]:
    """Return the queries of the index for changes to a lookup's rows, and for writes to its table that missed."""
    table, table_places, until = lookup.table, places(case, lookup.query, lookup.table), run.operation.end
    column = next((column for column, values in lookup.where.items() if SECRET not in values), None)
    if column is not None:
        spellings = [spelling for value in lookup.where[column] for spelling in (value, normalize(value))]
        keys = [row_key(place, table, column, spelling) for place in table_places for spelling in spellings]
    elif lookup.where:  # all secrets have one mask, so a session's key would match everybody's session
        return [], []
    else:
        keys = [table_key(place, table) for place in table_places]
    return (
        [KeyQuery(key, before=until, limit=_CHANGES_PER_KEY) for key in keys],
        [KeyQuery(missed_key(place, table), before=until, limit=_MISSED_WRITES) for place in table_places],
    )


def _newest_first(changes: Iterable[RowChange]) -> list[RowChange]:
    return sorted(changes, key=lambda change: -change.event.ts)


def _targets_rows(missed: RowChange, lookup: Lookup) -> bool:
    """Whether a write that missed had a key of the lookup's rows among its parameters, or in its run's input."""
    given = {normalize(value) for _, value in scalars(DbQuery.params.of(missed.event))} | missed.run.input_values
    return any(normalize(value) in given for values in lookup.where.values() for value in values)


def _of_current_rows(changes: list[RowChange], lookup: Lookup) -> Iterator[RowChange]:
    """Leave out the history of an earlier row with the same key, such as one from before the database was recreated."""
    inserted: set[RowId] = set()
    unchecked_row = lookup.row
    for change in dict.fromkeys(changes):
        if unchecked_row and change.took_effect and change.run.operation.end < lookup.query.ts:
            if not change.after or _contradicts(unchecked_row, change):
                return
            unchecked_row = None
        if change.row_id not in inserted:
            yield change
        if change.took_effect and not change.before:
            inserted.add(change.row_id)


def _contradicts(row: dict[str, Any], change: RowChange) -> bool:
    """Whether a row was read with another value than the last change gave it."""
    for column, written in change.after.items():
        read = row.get(column)
        # Drivers convert values on the way, so only plain values of one type can be compared.
        if type(read) not in (int, str) or type(read) is not type(written) or read == written:
            continue
        was_cut = "…" in f"{read}{written}"
        if not was_cut and not is_volatile(column, written) and column.lower() in change.columns:
            return True
    return False
