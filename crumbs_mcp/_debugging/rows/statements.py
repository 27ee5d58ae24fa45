"""Parses a SQL statement for the tables, columns and conditions that it names."""

import functools
import itertools
import logging
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from crumbs_core.model.kinds import DbEvent, DbQuery
from crumbs_mcp._debugging.rows.documents import filter_terms, updated_fields
from crumbs_recorder._shared.sql import standard_form

if TYPE_CHECKING:
    from sqlglot import exp

Column = tuple[str, str]
"""A table and a column, in lower case."""

_PARAMETER = re.compile(r"""'[^']*'|"[^"]*"|::|%\((\w+)\)[sbt]|[$?](\d+)|[:@]([A-Za-z_]\w*)|(\?|%[sbt])""")
_DIALECTS = {"sqlite": "sqlite", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_MAX_LENGTH = 8000


@dataclass(frozen=True)
class Placeholder:
    """The key of a placeholder is an index into the list of parameters, or a name in their dictionary."""

    key: str

    def value_in(self, params: Any) -> Any:
        if isinstance(params, dict):
            return params.get(self.key)
        known = isinstance(params, list) and self.key.isdecimal() and int(self.key) < len(params)
        return params[int(self.key)] if known else None


@dataclass
class Statement:
    """The parts of a statement. They are empty if it cannot be parsed."""

    tables: list[str] = field(default_factory=list)
    schemas: dict[str, str] = field(default_factory=dict)
    """The schema of each table that is written with one."""
    equalities: list[tuple[Column, list[Any]]] = field(default_factory=list)
    """The columns that are compared with values, which are literals or `Placeholder`s."""
    joins: list[tuple[Column, Column]] = field(default_factory=list)
    mentioned: set[str] | None = None
    """The names of the columns that it uses, or None if it may use all of them."""
    assigned: set[str] = field(default_factory=set)
    adjusted: set[str] = field(default_factory=set)
    """The columns that it sets from their own value, as in `stock = stock - 1`."""
    computed: set[str] = field(default_factory=set)
    """The columns that it sets from a query."""
    guarded: set[str] = field(default_factory=set)
    """The columns in its WHERE clause."""


def parsed(query: DbEvent) -> Statement:
    system = DbQuery.system.of(query)
    if system == "mongodb":
        return _command(query.table.lower(), DbQuery.params.of(query))
    return _parse(standard_form(DbQuery.statement.of(query)[:_MAX_LENGTH], system), system)


def has_parameters(query: DbQuery) -> bool:
    """Whether a statement has placeholders. One that was not recorded is taken to have some."""
    text = query.statement[:_MAX_LENGTH]
    return not text or '"?"' in text or any(match.lastindex for match in _PARAMETER.finditer(text))


def conditions(query: DbEvent) -> dict[Column, list[Any]]:
    """Return the columns that a query compares for equality, each with the values that it was given."""
    params = DbQuery.params.of(query)
    found: dict[Column, list[Any]] = {}
    for column, operands in parsed(query).equalities:
        for operand in operands:
            given = operand.value_in(params) if isinstance(operand, Placeholder) else operand
            values = given if isinstance(given, list) else [given]
            if usable := [value for value in values if isinstance(value, int | float | str)]:
                found.setdefault(column, []).extend(usable)
    return found


def _command(collection: str, params: Any) -> Statement:
    if not (collection and isinstance(params, dict)):
        return Statement()
    terms, updated = list(filter_terms(params)), list(updated_fields(params))
    return Statement(
        [collection],
        equalities=[((collection, name), values) for name, values in terms if values],
        assigned={name for name, _ in updated},
        adjusted={name for name, is_relative in updated if is_relative},
        guarded={name for name, _ in terms},
    )


@functools.lru_cache(maxsize=2000)
def _parse(text: str, system: str) -> Statement:
    import sqlglot  # this takes a fifth of a second, which a summary without queries is spared
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    try:
        tree = sqlglot.parse_one(_with_named_parameters(text), read=_DIALECTS.get(system))
    except Exception:  # the parser also raises RecursionError, ValueError and others on text that is not SQL
        return Statement()
    tables = {table.alias_or_name.lower(): table.name.lower() for table in tree.find_all(exp.Table)}
    statement = Statement(list(dict.fromkeys(tables.values())))
    statement.schemas = {table.name.lower(): table.db.lower() for table in tree.find_all(exp.Table) if table.db}
    if all(star.find_ancestor(exp.AggFunc) for star in tree.find_all(exp.Star)):
        statement.mentioned = _column_names(tree)
    for where in tree.find_all(exp.Where):
        statement.guarded |= _column_names(where)
    for node in tree.find_all(exp.EQ, exp.In):
        if isinstance(node, exp.EQ) and isinstance(node.parent, exp.Update | exp.OnConflict):
            _add_assignment(statement, node, tables)
        elif node.find_ancestor(exp.Where, exp.Join) and not isinstance(
            node.find_ancestor(exp.Not, exp.Select), exp.Not
        ):
            _add_comparison(statement, node, tables)
    return statement


def _with_named_parameters(text: str) -> str:
    """Rewrite every driver's style of placeholder as `:p` and a `Placeholder`'s key."""
    positions = itertools.count()

    def rewrite(match: re.Match[str]) -> str:
        percent_name, number, colon_name, positional = match.groups()
        if number:
            return f":p{int(number) - 1}"
        if positional:
            return f":p{next(positions)}"
        name = percent_name or colon_name
        return f":p{name}" if name else match[0]

    return _PARAMETER.sub(rewrite, text)


def _column_names(node: "exp.Expr") -> set[str]:
    from sqlglot import exp

    return {column.name.lower() for column in node.find_all(exp.Column)}


def _add_assignment(statement: Statement, assignment: "exp.EQ", tables: dict[str, str]) -> None:
    from sqlglot import exp

    targets, source = _column_names(assignment.this), assignment.expression
    # An upsert's `excluded.stock` or `new.stock` is the value that it was given.
    used = {column.name.lower() for column in source.find_all(exp.Column) if column.table.lower() in ("", *tables)}
    statement.assigned |= targets
    statement.adjusted |= targets & used
    if source.find(exp.Select):
        statement.computed |= targets


def _add_comparison(statement: Statement, comparison: "exp.Expr", tables: dict[str, str]) -> None:
    from sqlglot import exp

    sides = [comparison.this, comparison.expression, *comparison.expressions]
    sides = [side for side in sides if side and not side.find(exp.Select)]
    columns = [column for side in sides if (column := side.find(exp.Column))]
    if len(columns) == 2:
        statement.joins += itertools.product(_candidates(columns[0], tables), _candidates(columns[1], tables))
    elif len(columns) == 1:
        nodes = [side.find(exp.Placeholder, exp.Literal) for side in sides if not side.find(exp.Column)]
        operands = [
            Placeholder(node.name.removeprefix("p")) if isinstance(node, exp.Placeholder) else node.name
            for node in nodes
            if node
        ]
        statement.equalities += [(column, operands) for column in _candidates(columns[0], tables)]


def _candidates(column: "exp.Column", tables: dict[str, str]) -> list[Column]:
    """A column that names no table may belong to any table of its query."""
    from sqlglot import exp

    name = column.name.lower()
    if column.table:
        return [(tables.get(column.table.lower(), ""), name)]
    scope = column.find_ancestor(exp.Select, exp.Update, exp.Delete) or column.root()
    in_scope = (table for table in scope.find_all(exp.Table) if table.parent_select is column.parent_select)
    return [(table.name.lower(), name) for table in in_scope]
