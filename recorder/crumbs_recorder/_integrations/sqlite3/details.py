"""Adds to a query what only the connection knows: its database, its table's key, and the columns that it fills."""

from __future__ import annotations

import re
from _sqlite3 import Error
from contextlib import suppress
from typing import Any

from crumbs_recorder._databases.queries import NoImages, Query
from crumbs_recorder._integrations.sqlite3.reader import ConnectionCallbacks, HiddenReader
from crumbs_recorder._integrations.sqlite3.schema import SchemaCache
from crumbs_recorder._integrations.sqlite3.writes import Target, inserts_without_columns
from crumbs_recorder._shared.sql import MAX_STATEMENT

_HEAD = 500
_RESHAPES_TABLE = re.compile(r"\b(?:ALTER|DROP)\s+TABLE\b", re.IGNORECASE)


def add_details(
    query: Query, connection: Any, callbacks: ConnectionCallbacks, catalog: SchemaCache, script: bool
) -> None:
    """Fill in a query that has run. Whatever the connection cannot be asked is left out."""
    table = query.data.get("table")
    schema = query.shape.schema if table else None
    wants_key = bool(table) and not query.writes and not script
    inserts = script or query.shape.operation in ("INSERT", "REPLACE")
    wants_columns = inserts and "columns" not in query.data and _unlisted(query, script)
    key = _known_key(catalog, schema, table) if wants_key else None
    found = catalog.known_schema(schema, table)
    if found not in catalog.databases or (wants_key and key is None) or wants_columns:
        with suppress(NoImages, Error), HiddenReader(connection, callbacks) as reader:
            found = catalog.find_schema(reader, schema, table)
            if table and wants_key and key is None:
                key = catalog.columns(reader, schema, table)[1]
                catalog.cache(("key", schema, table), key)
            if wants_columns:
                _add_columns(query, reader, catalog, script)
    if key is not None:
        query.data["primary_key"] = key
    if found in catalog.databases:
        query.data["database"] = catalog.databases[found].name
    elif catalog.has_attached:  # no database is better than the wrong one
        query.data.pop("database", None)


def add_known_details(query: Query, catalog: SchemaCache) -> bool:
    """Fill in a read from the cache alone, if that is enough. Return whether it was."""
    table, schema = query.data.get("table"), query.shape.schema
    key = catalog.cached(("key", schema, table))
    database = catalog.databases.get(catalog.known_schema(schema, table) or "")
    if key is None or database is None:
        return False
    query.data["primary_key"], query.data["database"] = key, database.name
    return True


def _known_key(catalog: SchemaCache, schema: str | None, table: Any) -> Any:
    """The primary key, or None if it takes a read. Libraries ask `sqlite_master` after each change of the schema."""
    return [] if table == "sqlite_master" else catalog.cached(("key", schema, table))


def _unlisted(query: Query, script: bool) -> dict[Target, int]:
    """Only the stored part of a script matters, and only the start of a lone INSERT."""
    is_lone = not script and query.statement.lstrip()[:6].upper() == "INSERT"
    return inserts_without_columns(query.statement[: _HEAD if is_lone else MAX_STATEMENT])


def _add_columns(query: Query, reader: HiddenReader, catalog: SchemaCache, script: bool) -> None:
    """Wrong names would have a secret masked as something else, so a table that may have changed gets none."""
    targets = _unlisted(query, script)
    names = [target.table for target in targets]
    columns = {
        target.table: catalog.columns(reader, *target)[0]
        for target, offset in targets.items()
        if names.count(target.table) == 1 and not (script and _RESHAPES_TABLE.search(query.statement, offset))
    }
    columns = {table: names for table, names in columns.items() if names}
    if script and columns:
        query.data["table_columns"] = columns
    if len(columns) == len(targets) == 1:
        (query.data["columns"],) = columns.values()
