"""The recorder's own questions to a connection. None of them is recorded or changes anything."""

from __future__ import annotations

import re
import sqlite3
from typing import Any, NamedTuple

from crumbs_recorder._app.sql import Shape, quote_name

_WRITTEN_BY_TRIGGER = re.compile(r"\b(?:INTO|UPDATE|DELETE\s+FROM)\s+[\"`\[]?(\w+)", re.IGNORECASE)
_OPENS = ("OpenRead", "OpenWrite", "ReopenIdx")
_STARTS_WORK = ("Rewind", "Last", "Seek", "NotExists", "ResultRow", "Yield", "Gosub", "VFilter")

_keys: dict[tuple[str, str | None, str | None], list[str]] = {}


class Table(NamedTuple):
    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]


def ask(connection: Any, sql: str, parameters: Any = ()) -> list[Any]:
    """Run a statement past the recorder and the application's row factory."""
    rows = sqlite3.Cursor(connection).execute(sql, parameters).fetchall()
    if connection.text_factory is str:
        return rows
    # Setting the text factory aside would change the results of other threads.
    return [tuple(v.decode("utf-8", "replace") if isinstance(v, (bytes, bytearray)) else v for v in r) for r in rows]


def declared_name(connection: Any, name: str) -> str:
    """A table's name as it was created: statements may spell it in any case."""
    found = ask(connection, "SELECT name FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE", (name,))
    return str(found[0][0]) if found else name


def describe_table(connection: Any, name: str, schema: str | None = None) -> Table:
    """A table's columns and primary key; there are none if it does not exist."""
    prefix = f"{quote_name(schema)}." if schema else ""
    columns = ask(connection, f"PRAGMA {prefix}table_info({quote_name(name)})")
    key = sorted((place, column) for _, column, _, _, _, place in columns if place)
    return Table(name, tuple(column[1] for column in columns), tuple(column for _, column in key))


def primary_key(connection: Any, database: str, shape: Shape) -> list[str]:
    """The key of a table that has just been read. Asked once per process."""
    place = (database, shape.schema, shape.table)
    if place not in _keys:
        if len(_keys) > 4096:
            _keys.clear()
        try:
            _keys[place] = list(describe_table(connection, str(shape.table), shape.schema).key)
        except sqlite3.Error:
            return []
    return _keys[place]


def unique_keys(connection: Any, table: Table) -> list[tuple[str, ...]]:
    """The sets of columns by which a REPLACE can push a row out."""
    keys = [table.key] if table.key else []
    for _, index, unique, _, partial in ask(connection, f"PRAGMA index_list({quote_name(table.name)})"):
        columns = tuple(column for _, _, column in ask(connection, f"PRAGMA index_info({quote_name(index)})"))
        if unique and not partial and all(columns):
            keys.append(columns)
    return keys


def side_effects(connection: Any, table: str) -> tuple[list[str], bool]:
    """The tables that a write reaches through foreign keys and triggers, and whether the table replaces by default."""
    definitions = ask(
        connection,
        "SELECT type, tbl_name, sql FROM sqlite_master WHERE type = 'trigger' OR type = 'table'"
        " AND (sql LIKE '%cascade%' OR sql LIKE '%set null%' OR sql LIKE '%set default%'"
        " OR sql LIKE '%conflict replace%')",
    )
    found = [table]
    for name in found:  # grows as it is walked
        for kind, owner, sql in definitions:
            reached = []
            if kind == "trigger" and owner.lower() == name.lower():
                reached = _WRITTEN_BY_TRIGGER.findall(sql)
            elif kind == "table" and re.search(rf"\bREFERENCES\W+{re.escape(name)}\b", sql, re.IGNORECASE):
                reached = [owner]
            found += [other for other in dict.fromkeys(reached) if other.lower() not in map(str.lower, found)]
    return found[1:], any(owner == table and "conflict replace" in sql.lower() for _, owner, sql in definitions)


def survives_schema_change(connection: Any, sql: str, parameters: Any) -> bool:
    """Whether a read that is under way can go on after a trigger is made. One that has yet to open a table cannot."""
    working = False
    for _, opcode, *_ in ask(connection, f"EXPLAIN {sql}", parameters):
        if working and opcode in _OPENS:
            return False
        working = working or opcode.startswith(_STARTS_WORK)
    return True
