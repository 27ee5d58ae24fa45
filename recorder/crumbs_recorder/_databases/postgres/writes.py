"""The parts of a single-table INSERT, UPDATE or DELETE that tell which rows it touches."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from crumbs_recorder._databases.queries import NOT_SINGLE, NoImages
from crumbs_recorder._shared.sql_tokens import Token, dotted, find, parse, split, unquote, walk

_CLOCKS = ("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP")


class Expression(NamedTuple):
    """`calls` has the words, in capitals, that stand before a bracket."""

    sql: str
    calls: frozenset[str] = frozenset()
    has_query: bool = False


DEFAULT = Expression("DEFAULT")


class PgWrite(NamedTuple):
    operation: str
    table: str
    """The table's name as SQL."""
    source: str
    """The table as a FROM clause, under the alias that the statement gives it."""
    alias: str
    where: Expression = Expression("true")
    pinned: frozenset[str] = frozenset()
    """The columns that WHERE compares with values that the statement gives."""
    assignments: Mapping[str, Expression] = {}
    """What SET gives each column. It is `DEFAULT` where that is no expression of its own."""
    columns: list[str] | None = None
    """The columns that an INSERT lists."""
    rows: list[list[Expression]] | None = None
    """The rows of VALUES."""
    conflict: list[str] | str | None = None
    """The columns or the constraint of ON CONFLICT; empty if it has neither."""
    upserts: bool = False
    returning: tuple[str, ...] = ()
    """The columns that it returns as they are."""


@functools.lru_cache(maxsize=256)
def parse_write(statement: str) -> PgWrite:
    """Take a single-table write apart. Raises `NoImages` for any other statement."""
    tokens = parse(statement)
    words = [token.word for token in tokens]
    if words[:1] != ["UPDATE"] and words[:2] not in (["INSERT", "INTO"], ["DELETE", "FROM"]):
        raise NoImages(NOT_SINGLE)
    start = 1 if words[0] == "UPDATE" else 2
    only = words[start : start + 1] == ["ONLY"]
    path, rest = dotted(tokens[start + 1 :] if only else tokens[start:])
    if not path or ";" in words:
        raise NoImages(NOT_SINGLE)
    table = statement[path[0].start : path[-1].end]
    end = find(rest, ("RETURNING",))
    returning = tuple(identifier(item[-1]) for item in split(rest[end + 1 :]) if not dotted(item)[1])
    if words[0] == "INSERT":
        write = PgWrite("INSERT", table, f"{table} AS _crumbs", "_crumbs", returning=returning)
        return _insert(statement, write, rest[2 if rest and rest[0].word == "AS" else 0 : end])
    where = find(rest[:end], ("WHERE",))
    assignments = find(rest[:where], ("SET",))
    if find(rest, ("FROM", "USING")) < where:
        raise NoImages(NOT_SINGLE)
    alias = (rest[assignments - 1] if assignments else path[-1]).text
    # An alias that the statement does not give would hide the columns that it names as `schema.table.column`.
    source = f"{'ONLY ' if only else ''}{table}{f' AS {alias}' if assignments else ''}"
    assigned = _assignments(statement, rest[assignments + 1 : where])
    write = PgWrite(words[0], table, source, alias, assignments=assigned, returning=returning)
    if condition := rest[where + 1 : end]:
        return write._replace(where=_expression(statement, condition), pinned=frozenset(_pinned(condition)))
    return write


@functools.lru_cache(maxsize=256)
def parse_expression(sql: str) -> Expression:
    """Parse an expression that stands by itself, such as a column's default."""
    return _expression(sql, parse(sql))


def lists_columns(insert: str) -> bool:
    """Tell whether an INSERT names the columns that it fills."""
    tokens = parse(insert)
    _, rest = dotted(tokens[find(tokens, ("INTO",)) + 1 :])
    return _starts_with_columns(rest[2:] if rest and rest[0].word == "AS" else rest)


def copied_columns(copy: str) -> list[str]:
    """Return the columns that a COPY lists."""
    _, rest = dotted(parse(copy)[1:])
    return [identifier(item[0]) for item in split(rest[0].inner)] if rest else []


def identifier(token: Token) -> str:
    """A name as the catalog has it."""
    return unquote(token.text) if token.text[0] == '"' else token.text.lower()


def _assignments(statement: str, tokens: list[Token]) -> dict[str, Expression]:
    assigned = {}
    for target, *rest in split(tokens):
        if target.is_name and len(rest) > 1 and rest[0].text == "=":
            assigned[identifier(target)] = _expression(statement, rest[1:])
        else:  # several columns in brackets, or a part of one
            assigned.update((identifier(token), DEFAULT) for token in walk([target]) if token.is_name)
    return assigned


def _pinned(condition: list[Token]) -> Iterator[str]:
    if find(condition, ("OR", "SELECT")) < len(condition):
        return
    for term in split(condition, ("AND",)):
        path, rest = dotted(term)
        if len(term) == 1:
            yield from _pinned(term[0].inner)
        elif path and len(rest) > 1 and rest[0].word in ("=", "IN"):
            has_query = any(token.word == "SELECT" for token in walk(rest))
            if not has_query and (rest[1].word == "ANY" or not rest[1].is_name):
                yield identifier(path[-1])


def _starts_with_columns(tokens: list[Token]) -> bool:
    return (
        bool(tokens) and tokens[0].text == "(" and find(tokens[0].inner, ("SELECT", "VALUES")) == len(tokens[0].inner)
    )


def _insert(statement: str, write: PgWrite, tokens: list[Token]) -> PgWrite:
    if _starts_with_columns(tokens):
        write, tokens = write._replace(columns=[identifier(item[0]) for item in split(tokens[0].inner)]), tokens[1:]
    if tokens and tokens[0].word == "OVERRIDING":
        tokens = tokens[3:]
    words = [token.word for token in tokens]
    end = next((place for place in range(len(words)) if words[place : place + 2] == ["ON", "CONFLICT"]), len(words))
    if words[:1] == ["DEFAULT"]:
        write = write._replace(columns=[], rows=[[]])
    elif words[:1] == ["VALUES"] and set(words[1:end]) <= {"(", ","}:
        rows = [split(token.inner) for token in tokens[1:end:2]]
        write = write._replace(rows=[[_expression(statement, value) for value in row] for row in rows])
    if end + 2 >= len(words):
        return write
    conflict: list[str] | str = []
    if words[end + 2 : end + 4] == ["ON", "CONSTRAINT"] and len(tokens) > end + 4:
        conflict = identifier(tokens[end + 4])
    elif all(len(item) == 1 for item in split(tokens[end + 2].inner)):
        conflict = [identifier(item[0]) for item in split(tokens[end + 2].inner)]
    return write._replace(conflict=conflict, upserts="UPDATE" in words[end:])


def _expression(statement: str, tokens: list[Token]) -> Expression:
    flat = list(walk(tokens))
    calls = frozenset(unquote(name.word) for name, after in zip(flat, flat[1:]) if after.text == "(" and name.is_name)
    if any(token.word in _CLOCKS for token in flat):
        calls |= {"NOW"}
    return Expression(statement[tokens[0].start : tokens[-1].end], calls, any(token.word == "SELECT" for token in flat))
