"""Chooses the rows to compare for one run of a write, and says afterwards whether they were all that it changed."""

from __future__ import annotations

from _sqlite3 import OperationalError
from collections.abc import Iterator

from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages
from crumbs_recorder._integrations.sqlite3.effects import Effects
from crumbs_recorder._integrations.sqlite3.rows import RowVersions, Select, WatchedRows, is_same
from crumbs_recorder._integrations.sqlite3.schema import SqliteTable
from crumbs_recorder._integrations.sqlite3.writes import SqliteWrite
from crumbs_recorder._shared.sql import quote_name

TOO_MANY = f"only the first {MAX_IMAGES} rows are kept"
_UNKNOWN_KEYS = "the statement does not spell out the keys of its rows"


class WriteScope:
    """Reads the rows before a write as soon as it is created, which may raise `NoImages`.

    `table` is None for a view.
    """

    def __init__(self, write: SqliteWrite, table: SqliteTable | None, effects: Effects, select: Select) -> None:
        self.gap: str | None = None
        """Why some changed rows are missing from `changes`."""
        self.own_count: int | None = None
        """The number of rows that the statement itself wrote, if `changes` found them all."""
        self._write = write
        self._has_triggers = effects.has_triggers
        self._own = table and WatchedRows(table, select, write.alias)
        self._why_incomplete: str | None = None
        """Why rows of the statement's own table may be missed."""
        self._reached = [
            self._own if self._own and other == table else WatchedRows(other, select) for other in effects.tables
        ]
        if self._own:
            self._watch_own(self._own)
        if effects.has_triggers or (self._own and self._own.whole):
            for rows in self._reached:
                if not (rows is self._own and self._moves_rows(rows.table)) and not rows.add_all():
                    rows.add_appended()
        self._follow_foreign_keys()

    def changes(self, count: int | None, total: int) -> list[tuple[WatchedRows, RowVersions]]:
        """Read the rows after the write. SQLite counted `count` rows for it, and `total` with indirect changes."""
        own = [(self._own, change) for change in self._own_changes(self._own, count)] if self._own else []
        others = [(rows, change) for rows in self._reached if rows is not self._own for change in rows.changes()]
        unseen = self._has_triggers if count is None else total > len(own) + len(others)
        partly_watched = [rows for rows in self._reached if not rows.whole]
        if any(rows.truncated for rows in partly_watched) and (unseen or count is None):
            self.gap = self.gap or TOO_MANY
        elif partly_watched and unseen:
            names = ", ".join(rows.table.name for rows in partly_watched)
            self.gap = self.gap or f"rows that triggers or foreign keys changed in {names} may be missing"
        return own + others

    def _watch_own(self, rows: WatchedRows) -> None:
        inserts, moves = self._write.operation == "INSERT", self._moves_rows(rows.table)
        try:
            if inserts:
                self._watch_insert(rows)
            else:
                rows.add_matching(self._write.selection, self._new_identity(rows.table) if moves else ())
        except (NoImages, OperationalError) as problem:
            if moves or "interrupted" in str(problem):
                raise
            if not rows.add_all():
                if not inserts:
                    raise
                self._why_incomplete = str(problem) if isinstance(problem, NoImages) else _UNKNOWN_KEYS
                rows.add_appended()
        may_replace = self._replaces(rows.table) and (self._why_incomplete or self._write.operation == "UPDATE")
        if may_replace and (moves or not rows.add_all()):
            self.gap = "rows that the statement replaced may be missing"

    def _watch_insert(self, rows: WatchedRows) -> None:
        write, table = self._write, rows.table
        columns = [column.lower() for column in (table.columns if write.columns is None else write.columns)]
        conflicts = self._replaces(table) or bool(write.assigned)
        keys: list[dict[str, str] | None] = [{name: "BINARY"} for name in table.rowid if name in columns]
        if conflicts or not table.rowid:
            keys += table.unique_keys
        conditions = [condition for key in keys for condition in self._key_conditions(table, columns, key)]
        if conditions:
            rows.add_keys(" OR ".join(conditions))
        too_many = len(write.rows or ()) > MAX_IMAGES
        if not (conflicts and conditions and (too_many or rows.truncated)):  # a later row may replace an unseen one
            rows.add_appended()
        rows.truncated |= too_many

    def _key_conditions(self, table: SqliteTable, columns: list[str], key: dict[str, str] | None) -> Iterator[str]:
        """Yield a condition for the row that has this key of each row of VALUES."""
        if key is not None and any(name not in columns and name not in table.with_default for name in key):
            return  # a key with a NULL in it never conflicts
        if key is None or self._write.rows is None or not set(key) <= set(columns):
            raise NoImages(_UNKNOWN_KEYS)
        for row in self._write.rows[:MAX_IMAGES]:
            values = dict(zip(columns, row))
            yield " AND ".join(
                f"{quote_name(name)} = +({values[name]}) COLLATE {quote_name(collation)}"
                for name, collation in key.items()
            )

    def _replaces(self, table: SqliteTable) -> bool:
        return self._write.resolution == "REPLACE" or table.resolves_conflicts

    def _moves_rows(self, table: SqliteTable) -> bool:
        """Return whether an UPDATE sets the key by which rows are found."""
        identity = table.rowid or [column.lower() for column in table.key]
        return self._write.operation == "UPDATE" and any(column in identity for column, _ in self._write.assigned)

    def _new_identity(self, table: SqliteTable) -> list[str]:
        if self._write.resolution in ("REPLACE", "IGNORE", "FAIL") or table.resolves_conflicts:
            raise NoImages("the statement changes keys that may conflict")
        assigned = {table.rowid[0] if name in table.rowid else name: value for name, value in self._write.assigned}
        alias = quote_name(self._write.alias)
        expressions = [assigned.get(name.lower(), f"{alias}.{quote_name(name)}") for name in table.identity]
        if None in expressions:
            raise NoImages("the statement takes new keys from a query or a row value")
        return [str(expression) for expression in expressions]

    def _follow_foreign_keys(self) -> None:
        pending = [(self._own, list(self._own.matched or self._own.before))] if self._own else []
        while pending:
            parent, identities = pending.pop()
            if not identities:
                continue
            for rows in self._reached:
                for key in rows.table.foreign_keys:
                    if key.parent == parent.table.name.lower() and not rows.whole:
                        pending.append((rows, rows.add_children(key, parent, identities)))

    def _own_changes(self, rows: WatchedRows, count: int | None) -> list[RowVersions]:
        """A matched row that has kept its values counts as written only if the statement cannot have skipped it."""
        write = self._write
        changes = rows.changes()
        moves = self._moves_rows(rows.table)
        may_delete = write.operation == "DELETE" or self._replaces(rows.table) or rows in self._reached
        lost = (moves or not may_delete) and not all(change.after for change in changes)
        if lost or (moves and self._has_triggers and count != len(rows.matched)):
            raise NoImages("the rows were not found again by their keys")
        different = [change for change in changes if not is_same(change.before, change.after)]
        if write.operation != "DELETE":
            may_skip = write.resolution == "IGNORE" or rows.table.resolves_conflicts or self._has_triggers
            certain = write.operation == "UPDATE" and not may_skip and (count is None or rows.truncated)
            if certain or count == sum(1 for change in changes if change.after is not None):
                different = changes
        deleted = sum(1 for change in different if change.after is None)
        written = deleted if write.operation == "DELETE" else len(different) - deleted
        if (rows.truncated and count != written) or written > MAX_IMAGES:
            self.gap = self.gap or TOO_MANY
        elif count is None and self._why_incomplete:
            self.gap = self.gap or self._why_incomplete
        elif count is not None and written < count:
            self.gap = (
                self.gap or self._why_incomplete or f"{count - written} of the rows kept their values or were not found"
            )
        elif (
            not self._has_triggers
            and rows not in self._reached
            and not rows.whole
            and not (write.operation == "INSERT" and write.assigned)
        ):
            self.own_count = written
        return different
