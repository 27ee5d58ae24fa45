"""What a statement's text says about the rows that it concerns."""

import functools
import itertools
import logging
import re
from dataclasses import dataclass, field
from typing import Any

from crumbs_core.model.event import Event

Column = tuple[str, str]
"""A table and a column, in lower case."""

_PARAMETER = re.compile(r"""'[^']*'|"[^"]*"|::|%\((\w+)\)[sbt]|[$?](\d+)|[:@]([A-Za-z_]\w*)|(\?|%[sbt])""")
_DIALECTS = {"sqlite": "sqlite", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_LONGEST = 8000


@dataclass(frozen=True)
class Parameter:
    """A place in the list of parameters, or a name in their dictionary."""

    key: str

    def among(self, params: Any) -> Any:
        if isinstance(params, dict):
            return params.get(self.key)
        known = isinstance(params, list) and self.key.isdecimal() and int(self.key) < len(params)
        return params[int(self.key)] if known else None


@dataclass
class Statement:
    """Empty for one that cannot be parsed."""

    tables: list[str] = field(default_factory=list)
    schemas: dict[str, str] = field(default_factory=dict)
    """The schema of each table that is written with one."""
    equal: list[tuple[Column, list[Any]]] = field(default_factory=list)
    """The columns that are compared with values, which are literals or `Parameter`s."""
    joined: list[tuple[Column, Column]] = field(default_factory=list)
    mentioned: set[str] | None = None
    """The names of the columns that it uses, or None if that may be all."""
    assigned: set[str] = field(default_factory=set)
    adjusted: set[str] = field(default_factory=set)
    """The columns that it sets from their own value, as in `stock = stock - 1`."""
    computed: set[str] = field(default_factory=set)
    """The columns that it sets from a query."""
    guarded: set[str] = field(default_factory=set)
    """The columns in its WHERE clause."""


def parsed(query: Event) -> Statement:
    return _parse(query.text("statement")[:_LONGEST], query.text("system"))


def has_parameters(query: Event) -> bool:
    """Tell whether a statement has placeholders, or was not recorded."""
    text = query.text("statement")[:_LONGEST]
    return not text or any(match.lastindex for match in _PARAMETER.finditer(text))


def conditions(query: Event) -> list[tuple[Column, list[Any]]]:
    """The columns that a query compares for equality, each with the values that it was given."""
    params = query.data.get("params")
    found = []
    for column, operands in parsed(query).equal:
        given = [operand.among(params) if isinstance(operand, Parameter) else operand for operand in operands]
        flat = [item for held in given for item in (held if isinstance(held, list) else [held])]
        if values := [held for held in flat if isinstance(held, int | float | str)]:
            found.append((column, values))
    return found


@functools.lru_cache(maxsize=2000)
def _parse(text: str, system: str) -> Statement:
    import sqlglot  # a fifth of a second, which a summary without queries is spared
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    places = itertools.count()

    def named(match: re.Match[str]) -> str:
        key = match[1] or match[3] or (match[2] and str(int(match[2]) - 1)) or (match[4] and str(next(places)))
        return f":p{key}" if key else match[0]

    try:
        tree = sqlglot.parse_one(_PARAMETER.sub(named, text), read=_DIALECTS.get(system))
    except Exception:  # the parser also raises RecursionError, ValueError and others on text that is no SQL
        return Statement()
    tables = {table.alias_or_name.lower(): table.name.lower() for table in tree.find_all(exp.Table)}
    statement = Statement(list(dict.fromkeys(tables.values())))
    statement.schemas = {table.name.lower(): table.db.lower() for table in tree.find_all(exp.Table) if table.db}
    if not any(star.find_ancestor(exp.AggFunc) is None for star in tree.find_all(exp.Star)):
        statement.mentioned = _names(tree)
    for where in tree.find_all(exp.Where):
        statement.guarded |= _names(where)
    for test in tree.find_all(exp.EQ, exp.In):
        if isinstance(test, exp.EQ) and isinstance(test.parent, exp.Update | exp.OnConflict):
            statement.assigned |= _names(test.this)
            used = [c for c in test.expression.find_all(exp.Column) if c.table.lower() != "excluded"]
            statement.adjusted |= _names(test.this) & {column.name.lower() for column in used}
            statement.computed |= _names(test.this) if test.expression.find(exp.Select) else set()
        elif test.find_ancestor(exp.Where, exp.Join) and not isinstance(test.parent, exp.Not):
            _add_test(statement, test, tables)
    return statement


def _names(node: Any) -> set[str]:
    from sqlglot import exp

    return {column.name.lower() for column in node.find_all(exp.Column)}


def _add_test(statement: Statement, test: Any, tables: dict[str, str]) -> None:
    from sqlglot import exp

    def owners(column: Any) -> list[Column]:
        """A column that names no table may belong to any of its query's."""
        scope = column.find_ancestor(exp.Select, exp.Update, exp.Delete) or column.root()
        nearby = [t.name.lower() for t in scope.find_all(exp.Table) if t.parent_select is column.parent_select]
        names = [tables.get(column.table.lower(), "")] if column.table else nearby
        return [(table, column.name.lower()) for table in names]

    sides = [side for side in (test.this, test.expression, *test.expressions) if side and not side.find(exp.Select)]
    columns = [column for side in sides if (column := side.find(exp.Column))]
    if len(columns) == 2:
        statement.joined += itertools.product(owners(columns[0]), owners(columns[1]))
    elif len(columns) == 1:
        leaves = [side.find(exp.Placeholder, exp.Literal) for side in sides if not side.find(exp.Column)]
        operands = [Parameter(n.name[1:]) if isinstance(n, exp.Placeholder) else n.name for n in leaves if n]
        statement.equal += [(column, operands) for column in owners(columns[0])]
