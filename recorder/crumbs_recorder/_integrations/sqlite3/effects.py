"""The tables that a write reaches through triggers and foreign key actions, as the schema tells.

EXPLAIN of the write would tell more simply, but it sets `changes()` to 0.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._integrations.sqlite3.reader import HiddenReader
from crumbs_recorder._integrations.sqlite3.schema import SchemaCache, SqliteTable
from crumbs_recorder._integrations.sqlite3.writes import SqliteWrite, name_of, parse_write
from crumbs_recorder._shared.sql import quote_name
from crumbs_recorder._shared.sql_tokens import find, parse, split

_HAS_ACTION = re.compile(r"\bON\s+(?:DELETE|UPDATE)\b", re.IGNORECASE)


class Effects(NamedTuple):
    """`tables` includes the write's own if something writes to that again."""

    tables: list[SqliteTable]
    has_triggers: bool


class _TableWrite(NamedTuple):
    """An operation on a table, in lower case. `columns` are those that an UPDATE sets."""

    table: str
    operation: str
    columns: frozenset[str] = frozenset()


def find_effects(
    reader: HiddenReader, catalog: SchemaCache, schema: str, write: SqliteWrite, table: SqliteTable | None
) -> Effects:
    """Return what a write to a table or view reaches within its own database."""
    events = list(_events(write, table))
    enforced = bool(reader.value("PRAGMA foreign_keys"))
    cache_key = ("effects", schema, enforced, *events)
    effects: Effects | None = catalog.cached(cache_key)
    if effects is None:
        effects = _follow(reader, catalog, schema, events, enforced)
        catalog.cache(cache_key, effects)
    return effects


def _events(write: SqliteWrite, table: SqliteTable | None) -> Iterator[_TableWrite]:
    name = write.target.table
    assigned = frozenset(column for column, _ in write.assigned)
    yield _TableWrite(name, write.operation, assigned if write.operation == "UPDATE" else frozenset())
    if write.operation == "INSERT" and assigned:
        yield _TableWrite(name, "UPDATE", assigned)
    if write.operation != "DELETE" and (write.resolution == "REPLACE" or (table and table.resolves_conflicts)):
        yield _TableWrite(name, "DELETE")


def _follow(
    reader: HiddenReader, catalog: SchemaCache, schema: str, events: list[_TableWrite], enforced: bool
) -> Effects:
    def describe(name: str) -> SqliteTable | None:
        with suppress(NoImages):
            return catalog.table(reader, schema, name)
        return None

    def definitions(database: str, kind: str) -> list[tuple[str, str]]:
        return reader.rows(f"SELECT +tbl_name, +sql FROM {quote_name(database)}.sqlite_master WHERE type = '{kind}'")

    databases = [name for name in catalog.databases if name in (schema, "temp")]
    triggers = [trigger for database in databases for trigger in definitions(database, "trigger")]
    children = []
    if enforced and (triggers or any(event.operation != "INSERT" for event in events)):
        children = [describe(name) for name, sql in definitions(schema, "table") if _HAS_ACTION.search(sql)]
    reached: dict[str, None] = {}
    has_triggers = False
    for event in events:  # the list grows as it is walked
        bodies = [_fired(sql, event) for name, sql in triggers if name.lower() == event.table]
        has_triggers |= any(body is not None for body in bodies)
        writes = [write for body in bodies for write in body or ()]
        caused = [other for write in writes for other in _events(write, describe(write.target.table))]
        caused += [other for child in children if child for other in _actions(child, event, describe(event.table))]
        reached.update((other.table, None) for other in caused)
        events += [other for other in dict.fromkeys(caused) if other not in events]
    return Effects([table for table in map(describe, reached) if table], has_triggers)


def _fired(trigger: str, event: _TableWrite) -> list[SqliteWrite] | None:
    """Return the writes in a trigger's body, or None if the event does not fire it."""
    tokens = parse(trigger)
    start = find(tokens, ("INSERT", "UPDATE", "DELETE"))
    columns = {name_of(trigger, item[0]) for item in split(tokens[start + 2 : find(tokens, ("ON",), start)])}
    if tokens[start].word != event.operation or (columns and columns.isdisjoint(event.columns)):
        return None
    statements = split(tokens[find(tokens, ("BEGIN",), start) + 1 :], (";",))
    writes = [item for item in statements if item[0].word in ("INSERT", "REPLACE", "UPDATE", "DELETE")]
    return [write for item in writes if (write := parse_write(trigger[item[0].start : item[-1].end]))]


def _actions(child: SqliteTable, event: _TableWrite, parent: SqliteTable | None) -> Iterator[_TableWrite]:
    """Yield what a table's foreign keys do to it when their parent table is written to."""
    for key in child.foreign_keys:
        if parent and key.parent == event.table:
            referred = {column.lower() for column in key.parent_columns or parent.key}
            changes_key = not referred.isdisjoint(event.columns)
            if event.operation != "DELETE" and not changes_key:
                continue
            action = key.on_delete if event.operation == "DELETE" else key.on_update
            if action == "CASCADE" and event.operation == "DELETE":
                yield _TableWrite(child.name.lower(), "DELETE")
            elif action in ("CASCADE", "SET NULL", "SET DEFAULT"):
                yield _TableWrite(child.name.lower(), "UPDATE", frozenset(map(str.lower, key.columns)))
