"""Rows before and after a write, from TEMP triggers, which no other connection sees and no file stores.

A trigger hands each row to `list.append` as one BLOB of SQL literals. So nothing is written (`total_changes` stays
right), no value can fail to convert, and no Python code runs that could raise in the application's statement.
"""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from crumbs_recorder._app.queries import MAX_IMAGES, Query
from crumbs_recorder._app.settings import settings
from crumbs_recorder._app.snapshot import VALUES, cut_text
from crumbs_recorder._app.sql import quote_name
from crumbs_recorder._integrations.sqlite3.schema import (
    Table,
    ask,
    declared_name,
    describe_table,
    side_effects,
    unique_keys,
)

_EVENTS = {"I": "AFTER INSERT", "U": "AFTER UPDATE", "D": "AFTER DELETE", "R": "BEFORE INSERT"}
_SIDES = {"I": ("NEW",), "U": ("OLD", "NEW"), "D": ("OLD",), "R": ("_crumbs",)}
_VALUES_PER_CALL = 200  # SQLite limits the depth of an expression
_LITERAL = re.compile(r"'[^']*(?:''[^']*)*'|[^,]+")
_OURS = "FROM sqlite_temp_master WHERE name GLOB '_crumbs_*'"
_REPLACES = re.compile(r"\bREPLACE\s+INTO\b", re.IGNORECASE)
_UPSERTS = re.compile(r"\bDO\s+UPDATE\b", re.IGNORECASE)

_numbers: dict[Table, int] = {}
_tables: dict[int, Table] = {}


class Locked(Exception):
    """The database stayed locked for as long as the connection waits."""


class Triggers:
    """The triggers of one connection. Each is made just before the first write that needs it."""

    def __init__(self) -> None:
        self.off = None if settings.row_images else "row images are switched off"
        self.in_transaction = False
        """Some were made in the open transaction, and a rollback would take them along."""
        self._armed: dict[tuple[Any, ...], bool] = {}
        """The kinds of write that have their triggers, and whether such a write replaces rows."""
        self._parts: list[bytes] = []
        self._encoding = ""
        self._schema_version: Any = None
        self._replacing = False
        self._watching = False

    def arm(self, connection: Any, query: Query, sql: str, reads_are_safe: Callable[[], bool]) -> None:
        """Get ready for a write, or say in its event why it will have no images. Raises `Locked`."""
        operation, table, schema = query.shape
        events = "I" if operation == "REPLACE" else operation[0]
        if events == "I":
            events += "R" * bool(_REPLACES.search(sql, 0, 1000)) + "U" * bool(_UPSERTS.search(sql))
        write = (schema, table, events)
        query.data["no_images"] = self.off or "the table cannot be watched"
        if self.off or table is None:
            return
        with suppress(sqlite3.Error), _noticing_locks():
            if not connection.in_transaction:  # in one, this read would take a lock and keep it
                self.check_schema(connection)
            if write not in self._armed:
                if self._reading(connection) and not reads_are_safe():
                    query.data["no_images"] = "a read was still under way on the connection"
                    return
                self._armed[write] = self._create_all(connection, table, schema, events)
            self._parts.clear()
            self._replacing, self._watching = self._armed[write], True
            del query.data["no_images"]

    def collect(self, query: Query, keep: bool) -> int | None:
        """Record the rows of the write that has run. Returns how many its own table had, if that is known."""
        if not self._watching or "no_images" in query.data:
            return None
        self._watching = False
        parts, self._parts[:] = self._parts[:], []
        own = 0
        for table, before, after in _images(parts if keep else [], self._encoding, self._replacing):
            query.add_image(table.name, table.key, before, after)
            own += table.name.lower() == str(query.shape.table).lower()
        if keep and len(parts) >= MAX_IMAGES:
            query.data["no_images"] = f"only the first {MAX_IMAGES} rows are kept"
            return None
        return own

    def check_schema(self, connection: Any) -> None:
        """Start over if a table has changed. In a transaction, call this only once it has written."""
        if self._encoding and not self.off:
            version = ask(connection, "PRAGMA schema_version")
            if version != self._schema_version and not self._reading(connection):
                self.disarm(connection)
                self._schema_version = version

    def doubt(self) -> None:
        """Triggers may have been lost, so have each made again if it is not there."""
        self._armed.clear()

    def caused(self, error: sqlite3.Error) -> bool:
        """Whether a statement failed because of one of the triggers."""
        return bool(self._encoding and re.search(r"no such column: (?:OLD|NEW)\.|_crumbs", str(error)))

    def disarm(self, connection: Any, orphans: bool = False) -> None:
        """Drop the triggers, which would stand in the way of a change to their tables."""
        self._armed.clear()
        if self._encoding:
            with suppress(sqlite3.Error):
                for (name,) in ask(connection, f"SELECT name {_OURS}"):
                    ask(connection, f"DROP TRIGGER IF EXISTS temp.{name}")
                    self.in_transaction |= connection.in_transaction
                if orphans and ask(connection, f"SELECT 1 {_OURS}"):
                    _remove_orphans(connection)

    def switch_off(self, connection: Any, reason: str) -> None:
        """For good."""
        if not self.off:
            self.disarm(connection)
        self.off, self._encoding = reason, ""

    def _reading(self, connection: Any) -> bool:
        """Whether any statement is under way: SQLite lets no function be redefined then."""
        try:
            for _ in range(2):
                connection.create_function("_crumbs_row", 1, self._parts.append)
        except sqlite3.OperationalError:
            return True
        return False

    def _create_all(self, connection: Any, name: str, schema: str | None, events: str) -> bool:
        target = ".".join(quote_name(part) for part in (schema, name) if part)
        if connection.in_transaction:
            # Take the write lock first, as the application's statement would. After a read, it could not wait for it.
            ask(connection, f"DELETE FROM {target} WHERE 0")
            self.in_transaction = True
            self.check_schema(connection)
        if not self._encoding:
            connection.create_function("_crumbs_count", 0, self._parts.__len__)
            self._encoding = ask(connection, "PRAGMA encoding")[0][0]
            self._schema_version = ask(connection, "PRAGMA schema_version")
        name = declared_name(connection, name)
        others, replaces = side_effects(connection, name)
        events += "R" * (replaces and "I" in events)
        table = describe_table(connection, name, schema)
        for event in events:
            _create(connection, table, target, event)
        for other in others:
            with suppress(sqlite3.OperationalError):
                table = describe_table(connection, declared_name(connection, other))
                for event in "IUD":
                    _create(connection, table, quote_name(other), event)
        return "R" in events


@contextmanager
def _noticing_locks() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if "database is locked" in str(error):
            raise Locked from None
        raise


def _remove_orphans(connection: Any) -> None:
    """A trigger whose table another connection has removed cannot be dropped, and would fail every ALTER TABLE."""
    writable = ask(connection, "PRAGMA writable_schema")[0][0]
    ask(connection, "PRAGMA writable_schema = ON")
    try:
        ask(connection, f"WITH no_implicit_begin AS (SELECT 1) DELETE {_OURS}")
    finally:
        ask(connection, f"PRAGMA writable_schema = {writable}")


def _create(connection: Any, table: Table, target: str, event: str) -> None:
    if not table.key and table.columns:
        table = Table(table.name, ("rowid", *table.columns), ("rowid",))
    number = _numbers.setdefault(table, len(_numbers))
    _tables[number] = table
    source = ""
    if event == "R":
        keys = [
            " AND ".join(f"_crumbs.{c} = NEW.{c}" for c in map(quote_name, key))
            for key in unique_keys(connection, table)
        ]
        source = f" FROM {target} AS _crumbs WHERE {' OR '.join(keys)}"
    values = [_literal(f"{side}.{quote_name(column)}") for side in _SIDES[event] for column in table.columns]
    calls = [
        "_crumbs_row(CAST('{},'||{} AS BLOB))".format(
            "+" if start else f"{event}{number}", "||','||".join(values[start : start + _VALUES_PER_CALL])
        )
        for start in range(0, len(values), _VALUES_PER_CALL)
    ]
    ask(
        connection,
        f"CREATE TEMP TRIGGER IF NOT EXISTS _crumbs_{number}_{event} {_EVENTS[event]} ON {target}"
        f" WHEN _crumbs_count() < {MAX_IMAGES} BEGIN SELECT {', '.join(calls)}{source}; END",
    )


def _literal(value: str) -> str:
    return (
        f"CASE typeof({value}) WHEN 'blob' THEN 'b'||length({value})"
        f" WHEN 'text' THEN quote(substr({value}, 1, {VALUES.text + 1})) ELSE quote({value}) END"
    )


def _images(parts: list[bytes], encoding: str, replacing: bool) -> Iterator[tuple[Table, Any, Any]]:
    """Each changed row's table, and the row before and after. A row that a REPLACE pushed out counts as updated."""
    records: list[tuple[str, list[Any]]] = []
    for part in parts:
        tag, *literals = _LITERAL.findall(part.decode(encoding, "backslashreplace"))
        if tag != "+":
            records.append((tag, []))
        records[-1][1].extend(map(_value, literals))
    pushed_out: list[dict[str, Any]] = []
    for tag, values in records:
        table = _tables[int(tag[1:])]
        row = dict(zip(table.columns, values))
        if tag[0] == "R":
            pushed_out += [row] if replacing else []
        elif tag[0] == "U":
            yield table, row, dict(zip(table.columns, values[len(table.columns) :]))
        elif tag[0] == "D" and row not in pushed_out:
            yield table, row, None
        elif tag[0] == "I":
            yield from ((table, other, None) for other in pushed_out[1:])
            yield table, pushed_out[0] if pushed_out else None, row
            pushed_out = []


def _value(literal: str) -> Any:
    if literal[0] == "'":
        text = literal[1:-1].replace("''", "'")
        return text if len(text) <= VALUES.text else cut_text(text, f"over {VALUES.text} characters")
    if literal[0] == "b":
        return f"<{literal[1:]} bytes>"
    if literal == "NULL":
        return None
    number = int(literal) if literal.lstrip("-").isdigit() else float(literal)
    return number if number - number == 0 else f"<{number}>"
