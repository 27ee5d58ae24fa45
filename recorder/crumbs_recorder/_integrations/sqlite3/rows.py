"""Some rows of one table, read before a write and again after it. What differs is what the write changed."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from crumbs_recorder._databases.queries import MAX_IMAGES
from crumbs_recorder._integrations.sqlite3.binding import as_is
from crumbs_recorder._integrations.sqlite3.schema import ForeignKey, SqliteTable
from crumbs_recorder._shared.snapshot import VALUES, cut_text
from crumbs_recorder._shared.sql import quote_name

SMALL_TABLE = 200
"""A table of up to so many rows can be compared whole."""

Identity = tuple[Any, ...]
Row = tuple[Any, ...]


class Select(Protocol):
    def __call__(self, sql: str, parameters: dict[str, Any], limit: int, has_app_sql: bool = False) -> list[Any]:
        """Run a read with the write's parameters and further ones. `has_app_sql` says that it quotes the write."""


class RowVersions(NamedTuple):
    """One row before and after. `matched` is whether the statement itself points at the row."""

    before: Row | None
    after: Row | None
    matched: bool = False


class WatchedRows:
    """The watched rows of a table. The methods that add to them are for before the write."""

    def __init__(self, table: SqliteTable, select: Select, alias: str = "_crumbs") -> None:
        self.table = table
        self.before: dict[Identity, Row] = {}
        self.matched: set[Identity] = set()
        self.whole = False
        self.truncated = False
        """Whether more rows should have been watched than can be kept."""
        self._select = select
        self._alias = quote_name(alias)
        self._source = f"{table.sql} AS {self._alias}"
        self._width = len(table.identity)
        self._list = _select_list(self._alias, table.identity, table.columns)
        self._successors: dict[Identity, Identity] = {}
        self._new_rows: list[str] = []
        """Conditions that a row which is not in `before` can only meet after the write by being new."""
        self._highest: dict[str, Any] = {}

    def add_matching(self, selection: str, new_identity: Sequence[str] = ()) -> None:
        """Watch the rows that a statement selects. `new_identity` has expressions for a key that it changes."""
        extra = "".join(f", +({expression}) AS _crumbs" for expression in new_identity)
        found = self._select(
            f"SELECT {self._list}{extra} FROM {self._source}{selection}", {}, MAX_IMAGES + 1, has_app_sql=True
        )
        self.truncated |= len(found) > MAX_IMAGES
        for row in found[:MAX_IMAGES]:
            identity, end = row[: self._width], len(row) - len(new_identity)
            self.before[identity] = row[:end]
            self.matched.add(identity)
            if new_identity:
                self._successors[identity] = row[end:]

    def add_keys(self, condition: str) -> None:
        """Watch the rows that have certain unique keys, now or after the write."""
        self.add_matching(f" WHERE {condition}")
        if not self.truncated:
            self._new_rows.append(condition)

    def add_appended(self) -> None:
        """Watch for rows with a rowid above the present ones."""
        if self.table.rowid:
            rowid = quote_name(self.table.rowid[0])
            last = self._select(f"SELECT +{rowid} AS _crumbs FROM {self.table.sql} ORDER BY {rowid} DESC", {}, 1)
            self._highest = {"highest": as_is(last[0][0])} if last else {}
            self._new_rows.append(f"{rowid} > :highest" if last else "1")

    def add_all(self) -> bool:
        """Watch the whole table, if it is small."""
        if not self.whole and not self._select(f"SELECT 1 FROM {self.table.sql} LIMIT 1 OFFSET {SMALL_TABLE}", {}, 1):
            self.before.update(self._where("1", {}, SMALL_TABLE))
            self.whole, self._new_rows = True, ["1"]
        return self.whole

    def add_children(self, key: ForeignKey, parent: WatchedRows, identities: list[Identity]) -> list[Identity]:
        """Watch the rows that refer to some rows of a parent, and return those that were not watched yet."""
        condition, parameters = parent._identified(identities)
        columns = ", ".join(map(quote_name, key.columns))
        parent_columns = ", ".join(map(quote_name, key.parent_columns or parent.table.key))
        parents = f"SELECT {parent_columns} FROM {parent.table.sql} WHERE {condition}"
        found = self._where(f"({columns}) IN ({parents})", parameters, MAX_IMAGES + 1)
        fresh = [identity for identity in found if identity not in self.before]
        room = max(0, MAX_IMAGES - len(self.before))
        self.truncated |= len(fresh) > room
        self.before.update((identity, found[identity]) for identity in fresh[:room])
        return fresh[:room]

    def changes(self) -> list[RowVersions]:
        """Read again. Return the rows that differ, and also the matched rows that do not."""
        after: dict[Identity, Row] = {}
        if self._new_rows:
            limit = len(self.before) + MAX_IMAGES + 1
            after = self._where(" OR ".join(self._new_rows), self._highest, limit)
        moved = {old: self._find([new]) for old, new in self._successors.items() if old != new}
        after.update(self._find([old for old in self.before if old not in after and old not in moved]))
        changes = []
        for identity, before in self.before.items():
            now = next(iter(moved[identity].values()), None) if identity in moved else after.pop(identity, None)
            if identity in self.matched or not is_same(before, now):
                changes.append(RowVersions(before, now, identity in self.matched))
        return self._with_new_rows(changes, after.values())

    def image(self, row: Row | None) -> dict[str, Any] | None:
        """Return a row as an event holds it. A table without a primary key also shows its rowid."""
        if row is None:
            return None
        values = dict(zip(self.table.columns, map(_value, row[self._width :])))
        return values if self.table.key else {self.table.rowid[0]: row[0], **values}

    def _with_new_rows(self, changes: list[RowVersions], new_rows: Iterable[Row]) -> list[RowVersions]:
        """A new row that has the unique key of a row that is gone has replaced it, which counts as an update."""
        gone = {
            key: place
            for place, change in enumerate(changes)
            if change.before and not change.after
            for key in self._unique_values(change.before)
        }
        for row in new_rows:
            places = [gone[key] for key in self._unique_values(row) if key in gone] if gone else []
            place = next((place for place in places if not changes[place].after), None)
            if place is None:
                changes.append(RowVersions(None, row))
            else:
                changes[place] = changes[place]._replace(after=row)
        return changes

    def _unique_values(self, row: Row) -> list[tuple[Any, ...]]:
        values = dict(zip(map(str.lower, self.table.columns), row[self._width :]))
        keys = [(number, *map(values.get, key)) for number, key in enumerate(self.table.unique_keys) if key]
        return [key for key in keys if None not in key]

    def _where(self, condition: str, parameters: dict[str, Any], limit: int) -> dict[Identity, Row]:
        found = self._select(f"SELECT {self._list} FROM {self._source} WHERE {condition}", parameters, limit)
        return {row[: self._width]: row for row in found}

    def _find(self, identities: list[Identity]) -> dict[Identity, Row]:
        return self._where(*self._identified(identities), len(identities)) if identities else {}

    def _identified(self, identities: list[Identity]) -> tuple[str, dict[str, Any]]:
        """Return a condition for these rows, with its parameters."""
        values = [as_is(value) for identity in identities for value in identity]
        parameters = {f"k{number}": value for number, value in enumerate(values)}
        columns = [quote_name(column) for column in self.table.identity]
        if len(columns) == 1:
            return f"{columns[0]} IN (:{', :'.join(parameters)})", parameters
        names = iter(parameters)
        rows = [" AND ".join(f"{column} = :{next(names)}" for column in columns) for _ in identities]
        return " OR ".join(rows), parameters


def is_same(before: Row | None, after: Row | None) -> bool:
    """Return whether two rows are equal, where 1 and 1.0 are not."""
    return before == after and list(map(type, before or ())) == list(map(type, after or ()))


@functools.lru_cache(maxsize=256)
def _select_list(alias: str, identity: tuple[str, ...], columns: tuple[str, ...]) -> str:
    """Each column is an expression under a plain name, so that no converter applies. A BLOB is read as its length."""
    items = [f"+{alias}.{quote_name(column)}" for column in identity]
    for column in columns:
        value = f"{alias}.{quote_name(column)}"
        items.append(
            f"CASE WHEN typeof({value}) = 'blob' THEN CAST(length({value}) AS BLOB)"
            f" WHEN length({value}) > {VALUES.text} THEN substr({value}, 1, {VALUES.text + 1}) ELSE {value} END"
        )
    return ", ".join(f"{item} AS _crumbs" for item in items)


def _value(value: Any) -> Any:
    if type(value) is str and len(value) > VALUES.text:
        return cut_text(value[: VALUES.text], f"over {VALUES.text} characters")
    if type(value) is bytes:
        digits = value.replace(b"\0", b"")  # the database may be in UTF-16
        return f"<{int(digits)} bytes>"
    return f"<{value}>" if type(value) is float and value - value != 0 else value
