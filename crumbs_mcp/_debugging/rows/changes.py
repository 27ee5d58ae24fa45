"""Follows the index from a lookup to the changes that other runs made to its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import missed_key, row_key, table_key
from crumbs_mcp._debugging.rows.lookups import Lookup
from crumbs_mcp._debugging.rows.places import may_share_system, places
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import is_incidental, loosely, scalars
from crumbs_mcp._runs.writes import changed_columns, is_commit, same_database, uncommitted, undone

_SECRET = "<secret>"
_PER_KEY = 12
_NEAR_MISSES = 40
_MAX_BUNDLES = 300


@dataclass(frozen=True)
class Change:
    """A `db.row` event, or the `db.query` of a write that failed or matched no row."""

    bundle: Bundle
    event: Event

    @cached_property
    def run(self) -> Run:
        return Run.around(self.bundle, self.event)

    @property
    def query(self) -> Event:
        return self.event if self.missed else self.bundle.by_id.get(self.event.parent or "", self.event)

    @property
    def missed(self) -> bool:
        return self.event.kind == "db.query"

    @cached_property
    def undone(self) -> bool:
        return self.query.id in undone(self.bundle) or self.query in uncommitted(self.bundle)

    @cached_property
    def committed(self) -> float:
        """When others could first see it, as far as that is known."""
        if self.query.data.get("in_transaction") is False:
            return self.event.ts
        commits = (
            event.ts
            for event in self.bundle.of_kind("db.query")
            if is_commit(event) and event.ts >= self.query.ts and same_database(event, self.query)
        )
        return max(self.event.ts, next(commits, 0))

    @property
    def lasting(self) -> bool:
        return not (self.missed or self.undone)

    @property
    def before(self) -> dict[str, Any]:
        return self.event.mapping("before")

    @property
    def after(self) -> dict[str, Any]:
        return self.event.mapping("after")

    @property
    def row(self) -> tuple[str, str]:
        """Equal for the changes to one row of one place."""
        key = self.event.mapping("key")
        return self.event.text("table").lower(), str(key if key and _SECRET not in key.values() else id(self.event))

    @property
    def columns(self) -> set[str]:
        """Those that it changed, in lower case: all, for an insert or a delete."""
        changed = changed_columns(self.event) if self.before and self.after else self.before or self.after
        return {column.lower() for column in changed}


def changes_to(case: Case, run: Run, lookup: Lookup) -> list[Change]:
    """What other runs did to a lookup's rows until this run ended, the newest first."""
    table, homes = lookup.table, places(case, lookup.query, lookup.table)

    def under(keys: Iterable[str], limit: int) -> list[Change]:
        return filed_under(case, run, lookup.query, keys, run.operation.end, limit)

    whole_table = [table_key(home, table) for home in homes]
    if lookup.where:
        legible = [(column, values) for column, values in lookup.where.items() if _SECRET not in values]
        if not legible:  # all secrets have one mask, so a session's key would match everybody's session
            return []
        column, values = legible[0]
        forms = [form for held in values for form in (held, loosely(held))]
        found = under((row_key(home, table, column, form) for home in homes for form in forms), _PER_KEY)
        if not found and lookup.in_vain:  # it may be there in another spelling
            found = under(whole_table, _NEAR_MISSES)
    else:
        found = under(whole_table, _PER_KEY)
    found = [change for change in found if lookup.matches(change.before) or lookup.matches(change.after)]
    missed = [change for change in under((missed_key(home, table) for home in homes), 5) if _meant(change, lookup)]
    return sorted([*_current(found, lookup), *missed], key=lambda change: -change.event.ts)


def filed_under(
    case: Case, run: Run, query: Event, keys: Iterable[str], before: float, limit: int, after: float = -1
) -> list[Change]:
    """Return the newest changes under each key, in the database system of a query, less the run's own."""
    found = [
        change
        for key in dict.fromkeys(keys)
        for change in case.derived(_filed_under, key, before, after, limit)
        if change.bundle.id != run.bundle.id or change.run.operation.id != run.operation.id
        if may_share_system(query, change.query)
    ]
    return sorted(found, key=lambda change: -change.event.ts)


def _filed_under(case: Case, key: str, before: float, after: float, limit: int) -> list[Change]:
    opened = case.derived(_opened)
    found = []
    for reference in case.source.references(key, before=before, after=after, limit=limit):
        if reference.bundle in opened or len(opened) < _MAX_BUNDLES:
            opened.add(reference.bundle)
            bundle = case.source.other(reference.bundle)
            if bundle and reference.seq in bundle.by_seq:
                found.append(Change(bundle, bundle.by_seq[reference.seq]))
    return found


def _opened(case: Case) -> set[str]:
    return set()


def _meant(change: Change, lookup: Lookup) -> bool:
    """Whether a write that came to nothing was given the values by which these rows are known."""
    given = {loosely(held) for _, held in scalars(change.event.data.get("params"))} | change.run.given
    return any(loosely(held) in given for values in lookup.where.values() for held in values)


def _current(changes: list[Change], lookup: Lookup) -> Iterator[Change]:
    """Leaves out the history of an earlier row with the same key, as after a database was made anew."""
    closed: set[tuple[str, str]] = set()
    checked = False
    for change in sorted(dict.fromkeys(changes), key=lambda change: -change.event.ts):
        if lookup.row and not checked and change.lasting and change.run.operation.end < lookup.query.ts:
            checked = True
            if not change.after or _contradicts(lookup.row, change):
                return
        if change.row not in closed:
            yield change
        if change.lasting and not change.before:
            closed.add(change.row)


def _contradicts(row: dict[str, Any], change: Change) -> bool:
    """Drivers convert values on the way, so only plain ones of one type can be compared."""
    pairs = [(column, row[column], held) for column, held in change.after.items() if column in row]
    comparable = [(c, read, held) for c, read, held in pairs if type(read) is type(held) and not is_incidental(c, held)]
    return any(
        type(read) in (int, str) and read != held and column.lower() in change.columns and "…" not in f"{read}{held}"
        for column, read, held in comparable
    )
