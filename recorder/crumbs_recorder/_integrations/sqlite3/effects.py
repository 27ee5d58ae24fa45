"""The tables that a write reaches through triggers and foreign key actions, as the schema tells.

EXPLAIN of the write would tell more simply, but it sets `changes()` to 0.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from crumbs_recorder._integrations.sqlite3.reader import NoImages, Reader
from crumbs_recorder._integrations.sqlite3.schema import Catalog, Table
from crumbs_recorder._integrations.sqlite3.writes import Write, name_of, parse_write
from crumbs_recorder._shared.sql import quote_name
from crumbs_recorder._shared.sql_tokens import find, parse, split

_HAS_ACTION = re.compile(r"\bON\s+(?:DELETE|UPDATE)\b", re.IGNORECASE)


class Effects(NamedTuple):
    """`tables` includes the write's own if something writes to that again."""

    tables: list[Table]
    has_triggers: bool


class _Event(NamedTuple):
    """An operation on a table, in lower case. `columns` are those that an UPDATE sets."""

    table: str
    operation: str
    columns: frozenset[str] = frozenset()


def find_effects(reader: Reader, catalog: Catalog, schema: str, write: Write, table: Table | None) -> Effects:
    """Return what a write to a table or view reaches within its own database."""
    events = list(_events(write, table))
    enforced = bool(reader.value("PRAGMA foreign_keys"))
    question = ("effects", schema, enforced, *events)
    effects: Effects | None = catalog.recall(question)
    if effects is None:
        effects = _follow(reader, catalog, schema, events, enforced)
        catalog.remember(question, effects)
    return effects


def _events(write: Write, table: Table | None) -> Iterator[_Event]:
    name = write.target.table
    assigned = frozenset(column for column, _ in write.assigned)
    yield _Event(name, write.operation, assigned if write.operation == "UPDATE" else frozenset())
    if write.operation == "INSERT" and assigned:
        yield _Event(name, "UPDATE", assigned)
    if write.operation != "DELETE" and (write.resolution == "REPLACE" or (table and table.resolves_conflicts)):
        yield _Event(name, "DELETE")


def _follow(reader: Reader, catalog: Catalog, schema: str, events: list[_Event], enforced: bool) -> Effects:
    def describe(name: str) -> Table | None:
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


def _fired(trigger: str, event: _Event) -> list[Write] | None:
    """Return the writes in a trigger's body, or None if the event does not fire it."""
    tokens = parse(trigger)
    start = find(tokens, ("INSERT", "UPDATE", "DELETE"))
    columns = {name_of(trigger, item[0]) for item in split(tokens[start + 2 : find(tokens, ("ON",), start)])}
    if tokens[start].word != event.operation or (columns and columns.isdisjoint(event.columns)):
        return None
    statements = split(tokens[find(tokens, ("BEGIN",), start) + 1 :], (";",))
    writes = [item for item in statements if item[0].word in ("INSERT", "REPLACE", "UPDATE", "DELETE")]
    return [write for item in writes if (write := parse_write(trigger[item[0].start : item[-1].end]))]


def _actions(child: Table, event: _Event, parent: Table | None) -> Iterator[_Event]:
    """Yield what a table's foreign keys do to it when an event befalls their parent."""
    for key in child.foreign_keys:
        if parent and key.parent == event.table:
            referred = {column.lower() for column in key.parent_columns or parent.key}
            changes_key = not referred.isdisjoint(event.columns)
            action = key.on_delete if event.operation == "DELETE" else key.on_update if changes_key else None
            if action == "CASCADE" and event.operation == "DELETE":
                yield _Event(child.name.lower(), "DELETE")
            elif action in ("CASCADE", "SET NULL", "SET DEFAULT"):
                yield _Event(child.name.lower(), "UPDATE", frozenset(map(str.lower, key.columns)))
