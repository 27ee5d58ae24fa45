"""What the recorder knows of one connection's databases and tables."""

from __future__ import annotations

from _sqlite3 import Error
from contextlib import suppress
from typing import Any, NamedTuple

from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._integrations.sqlite3.databases import Database, identify
from crumbs_recorder._integrations.sqlite3.reader import HiddenReader
from crumbs_recorder._shared.sql import quote_name

UNWATCHABLE = "the table cannot be watched"
_ROWID_NAMES = ("rowid", "_rowid_", "oid")
_MAX_CACHED = 512


class ForeignKey(NamedTuple):
    """`parent_columns` is empty where the key refers to the parent's primary key."""

    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    on_update: str
    on_delete: str


class SqliteTable(NamedTuple):
    """An ordinary table. `columns` are those that an INSERT can fill, so generated ones are left out."""

    schema: str
    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]
    rowid: tuple[str, ...]
    """The names of its rowid, in lower case; none for a table WITHOUT ROWID."""
    with_default: frozenset[str]
    unique_keys: tuple[dict[str, str] | None, ...]
    """The columns and collations of each unique index; None for a partial index or one on an expression."""
    foreign_keys: tuple[ForeignKey, ...]
    resolves_conflicts: bool
    """Whether a constraint may have its own ON CONFLICT clause."""

    @property
    def sql(self) -> str:
        """The table's full name as SQL."""
        return f"{quote_name(self.schema)}.{quote_name(self.name)}"

    @property
    def identity(self) -> tuple[str, ...]:
        """The columns by which one row is found."""
        return self.rowid[:1] or self.key


class SchemaCache:
    """Caches what it reads, until the schema changes."""

    def __init__(self, opened_as: str) -> None:
        self.databases: dict[str, Database] = {}
        self.schemas: dict[int, str] = {}
        """The name of each database by its number in a compiled statement."""
        self.outdated = True
        """Whether databases may have come or gone since they were listed."""
        self.has_attached = False
        self._opened_as = {"main": opened_as}
        self._cache: dict[Any, Any] = {}

    def forget(self) -> None:
        """Note that the schema may have changed."""
        self._cache.clear()
        self.outdated = True

    def attach(self, schema: str, opened_as: str) -> None:
        """Note that a schema name now stands for another database."""
        self.has_attached |= schema != "main"
        self._opened_as[schema] = opened_as
        self.databases.pop(schema, None)
        self.forget()

    def cached(self, cache_key: Any) -> Any:
        """Return the value that `cache` was given, or None."""
        return self._cache.get(cache_key)

    def cache(self, cache_key: Any, answer: Any) -> None:
        """Keep something that is true until the schema changes."""
        if len(self._cache) >= _MAX_CACHED:
            self._cache = {kept: value for kept, value in self._cache.items() if kept[0] == "version"}
        self._cache[cache_key] = answer

    def list_databases(self, reader: HiddenReader) -> None:
        """Bring `databases` and `schemas` up to date. This takes no lock."""
        if self.outdated:
            listed = [(number, name.lower(), path) for number, name, path in reader.rows("PRAGMA database_list")]
            self.schemas = {number: name for number, name, _ in listed}
            self.databases = {name: self.databases.get(name) or self._identify(name, path) for _, name, path in listed}
            self.outdated = False

    def known_schema(self, schema: str | None, table: str | None) -> str | None:
        """Return the schema in which a statement finds a table, if that is known without a read."""
        if schema or not table:
            return (schema or "main").lower()
        if self.outdated:
            return None
        return "main" if len(self.databases) == 1 else self.cached(("schema", table.lower()))

    def find_schema(self, reader: HiddenReader, schema: str | None, table: str | None) -> str:
        """Return the schema in which a statement finds a table. This takes no lock."""
        self.list_databases(reader)
        found = self.known_schema(schema, table)
        if found is None and table:
            found = "main"
            with suppress(Error):  # there is no such table
                program = reader.explain(f"SELECT 1 FROM {quote_name(table)}")
                number = next((instruction.p1 for instruction in program if instruction.opcode == "Transaction"), 0)
                found = self.schemas.get(number, "temp")
                self.cache(("schema", table.lower()), found)
        self.outdated = found not in self.databases  # `temp` comes into being when it is first mentioned
        self.list_databases(reader)
        return found or "main"

    def columns(self, reader: HiddenReader, schema: str | None, table: str) -> tuple[list[str], list[str]]:
        """Return the columns and the primary key of a table or view, if it exists. This takes no lock."""
        self.list_databases(reader)
        if schema and schema.lower() not in self.databases:  # asking about `temp` would create it
            return [], []
        prefix = f"{quote_name(schema)}." if schema else ""
        rows = reader.pragma_without_lock(f"{prefix}table_info({quote_name(table)})")
        return [row[1] for row in rows], list(_primary_key(rows))

    def check_version(self, reader: HiddenReader, schema: str) -> None:
        """Forget everything if another connection has changed a schema. This reads the database."""
        version = reader.value(f"PRAGMA {quote_name(schema)}.schema_version")
        known = self.cached(("version", schema))
        if version != known:
            if known is not None:
                self._cache.clear()
            self.cache(("version", schema), version)

    def table(self, reader: HiddenReader, schema: str, name: str) -> SqliteTable | None:
        """Describe a table, or return None for a view. This reads the database, and may raise `NoImages`."""
        cache_key = ("table", schema, name.lower())
        if cache_key not in self._cache:
            self.cache(cache_key, _describe(reader, schema, name))
        table: SqliteTable | None = self._cache[cache_key]
        return table

    def _identify(self, schema: str, path: str) -> Database:
        return Database(private=True) if schema == "temp" else identify(path, self._opened_as.get(schema, ""))


def _primary_key(columns: list[Any]) -> tuple[str, ...]:
    return tuple(name for _, name in sorted((column[5], column[1]) for column in columns if column[5]))


def _describe(reader: HiddenReader, schema: str, name: str) -> SqliteTable | None:
    def pragma(kind: str, subject: str) -> list[Any]:
        return reader.rows(f"PRAGMA {quote_name(schema)}.{kind}({quote_name(subject)})")

    literal = "'{}'".format(name.replace("'", "''"))
    found = reader.rows(
        f"SELECT +name, +type, +rootpage, +sql FROM {quote_name(schema)}.sqlite_master"
        f" WHERE type IN ('table', 'view') AND name = {literal} COLLATE NOCASE"
    )
    if found and found[0][1] == "view":
        return None
    if not found or not found[0][2]:  # a virtual table has no root page
        raise NoImages(UNWATCHABLE)
    name, _, _, definition = found[0]
    every_column = pragma("table_xinfo", name)
    columns = [column for column in every_column if not column[6]]
    names = {column[1].lower() for column in columns}
    key = _primary_key(columns)
    rowid = [column.lower() for column in key]  # a key that has no index of its own is the rowid
    has_rowid = True
    unique_keys = []
    for _, index, unique, origin, partial in pragma("index_list", name):
        parts = pragma("index_xinfo", index) if unique else []
        if origin == "pk":
            rowid, has_rowid = [], any(part[1] == -1 for part in parts)
        collations = {(part[2] or "").lower(): part[4] for part in parts if part[5]}
        if unique:
            unique_keys.append(None if partial or not names.issuperset(collations) else collations)
    taken = {column[1].lower() for column in every_column}
    rowid = [alias for alias in _ROWID_NAMES if alias not in taken] + rowid if has_rowid else []
    if not columns or (has_rowid and not rowid):
        raise NoImages(UNWATCHABLE)
    return SqliteTable(
        schema,
        name,
        tuple(column[1] for column in columns),
        key,
        tuple(rowid),
        frozenset(column[1].lower() for column in columns if column[4] is not None),
        tuple(unique_keys),
        _foreign_keys(pragma("foreign_key_list", name)),
        "conflict" in definition.lower(),
    )


def _foreign_keys(rows: list[Any]) -> tuple[ForeignKey, ...]:
    """Group the rows of `foreign_key_list` into the keys that pass a change on to this table."""
    keys: dict[int, ForeignKey] = {}
    for number, _, parent, column, parent_column, on_update, on_delete, _ in rows:
        if not {"NO ACTION", "RESTRICT"}.issuperset((on_update, on_delete)):
            key = keys.get(number, ForeignKey((), parent.lower(), (), on_update, on_delete))
            parent_columns = (*key.parent_columns, parent_column) if parent_column else ()
            keys[number] = key._replace(columns=(*key.columns, column), parent_columns=parent_columns)
    return tuple(keys.values())
