"""What the server says about a table, remembered for a while."""

from __future__ import annotations

from typing import Any, NamedTuple

from crumbs_recorder._databases.mysql.drivers import text
from crumbs_recorder._databases.mysql.readers import Reader, Refused
from crumbs_recorder._databases.parameters import marked
from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._shared import real

_KEPT_SECONDS = 10
"""Another process may alter a table."""
_MAX_TABLES = 2000
_TRANSACTIONS = (
    "SELECT e.transactions FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine"
    f" WHERE t.table_schema = {{}} AND t.table_name = {marked(0)}"
)


class Column(NamedTuple):
    name: str
    type: str
    defaults_to_null: bool
    extra: str
    """Such as `auto_increment`, `on update current_timestamp()`, `stored generated` or `invisible`."""


class MySqlTable(NamedTuple):
    sql: str
    columns: dict[str, Column]
    """By their names in lower case."""
    key: list[str]
    unique: list[list[str | None]]
    """The columns of each unique index. None stands for a prefix or an expression."""
    has_transactions: bool

    @property
    def visible_columns(self) -> list[str]:
        """The columns that an INSERT fills if it lists none."""
        return [column.name for column in self.columns.values() if "invisible" not in column.extra]

    @property
    def counter(self) -> str | None:
        """The column that the server numbers."""
        return next((name for name, column in self.columns.items() if "auto_increment" in column.extra), None)


_tables: dict[tuple[Any, ...], tuple[float, MySqlTable | str]] = {}


def describe_table(reader: Reader, schema: str | None, name: str) -> MySqlTable:
    """Return a table's columns and keys. Raises `NoImages`."""
    key = (reader.address, schema, name)
    expires, table = _tables.get(key, (0.0, ""))
    if expires < real.monotonic():
        table = _describe(reader, schema, name)
        if len(_tables) >= _MAX_TABLES:
            forget()
        _tables[key] = real.monotonic() + _KEPT_SECONDS, table
    if isinstance(table, str):
        raise NoImages(table)
    return table


def forget() -> None:
    """Take note that any table may have changed."""
    _tables.clear()


def backquote(name: str) -> str:
    """An identifier as SQL."""
    return "`{}`".format(name.replace("`", "``"))


def _describe(reader: Reader, schema: str | None, name: str) -> MySqlTable | str:
    """Return a table, or why the server will not show it."""
    sql = ".".join(backquote(part) for part in (schema, name) if part)
    try:
        listed, indexed = reader.read(f"SHOW COLUMNS FROM {sql}"), reader.read(f"SHOW INDEX FROM {sql}")
        engine = reader.read(_TRANSACTIONS.format(marked(1) if schema else "database()"), [name, schema])
    except Refused as reason:
        return str(reason)
    columns = {
        column.lower(): Column(column, text(kind).lower(), nullable == "YES" and default is None, extra.lower())
        for column, kind, nullable, _, default, extra in listed
    }
    unique: dict[str, list[str | None]] = {}
    for _, may_repeat, index, _, column, _, _, prefix, *_ in indexed:
        if not int(may_repeat):
            unique.setdefault(index, []).append(None if prefix or not column else column.lower())
    key = [row[4] for row in indexed if row[2] == "PRIMARY"] or [row[0] for row in listed if row[3] == "PRI"]
    return MySqlTable(sql, columns, key, list(unique.values()), all(answer != "NO" for (answer,) in engine))
