"""The parts of SQLite's statements that tell which rows they write, and which databases they attach."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from crumbs_recorder._databases.queries import MAX_IMAGES
from crumbs_recorder._integrations.sqlite3.binding import number_placeholders
from crumbs_recorder._shared.sql_tokens import Token, find, parse, split

_RESOLUTIONS = ("REPLACE", "IGNORE", "FAIL", "ABORT", "ROLLBACK")


class Target(NamedTuple):
    """A table as a statement names it, in lower case."""

    schema: str | None
    table: str


class SqliteWrite(NamedTuple):
    """An INSERT, UPDATE or DELETE. Its pieces of SQL have the placeholders `:p1`, `:p2` and so on."""

    sql: str
    parameter_count: int
    operation: str
    target: Target
    alias: str
    prefix: str
    """The WITH clause."""
    resolution: str
    """What happens on a conflict, such as REPLACE or IGNORE; empty if the statement does not say."""
    selection: str = ""
    """What follows the table in a SELECT of the rows that an UPDATE or DELETE matches."""
    assigned: tuple[tuple[str, str | None], ...] = ()
    """The columns that an UPDATE or upsert sets, each with its expression unless that is a query or a row value."""
    columns: tuple[str, ...] | None = None
    """The columns that an INSERT lists."""
    rows: tuple[tuple[str, ...], ...] | None = None
    """The expressions in the first rows of VALUES."""


@functools.lru_cache(maxsize=256)
def parse_write(statement: str) -> SqliteWrite | None:
    """Take a statement apart. The result is only meaningful if SQLite can compile the statement."""
    sql, parameter_count = number_placeholders(statement)
    tokens = parse(sql)
    start = find(tokens, ("INSERT", "REPLACE", "UPDATE", "DELETE"))
    place = start + 1
    while place < len(tokens) and tokens[place].word in ("OR", "INTO", "FROM"):
        place += 2 if tokens[place].word == "OR" else 1
    if place >= len(tokens):
        return None
    target, alias, rest = _target(sql, tokens[place:])
    operation = "INSERT" if tokens[start].word == "REPLACE" else tokens[start].word
    resolution = next((token.word for token in tokens[start:place] if token.word in _RESOLUTIONS), "")
    write = SqliteWrite(sql, parameter_count, operation, target, alias, sql[: tokens[start].start], resolution)
    return _insert(write, rest) if operation == "INSERT" else _change(write, rest)


@functools.lru_cache(maxsize=256)
def inserts_without_columns(script: str) -> dict[Target, int]:
    """Return the tables that statements fill without naming the columns, each with the offset of the first."""
    tokens = parse(script)
    found: dict[Target, int] = {}
    for place, token in enumerate(tokens[:-1]):
        if token.word == "INTO":
            target, _, rest = _target(script, tokens[place + 1 : place + 7])
            if rest and rest[0].word in ("VALUES", "SELECT", "WITH"):
                found.setdefault(target, token.start)
    return found


def attached_databases(script: str) -> Iterator[tuple[str, str | None]]:
    """Yield the schema name of each ATTACH, with its file name if that is a literal."""
    for tokens in split(parse(script), (";",)):
        if tokens[0].word == "ATTACH" and len(tokens) >= 4:
            file = tokens[-3].text
            yield name_of(script, tokens[-1]), file[1:-1].replace("''", "'") if file[0] in "'\"" else None


def name_of(sql: str, token: Token) -> str:
    """Return an identifier in lower case, without any of the quotes that SQLite accepts."""
    text = sql[token.start : token.end].lower()
    return text[1:-1].replace(text[0] * 2, text[0]) if text[0] in "\"'`[" else text


def _text(sql: str, tokens: list[Token]) -> str:
    return sql[tokens[0].start : tokens[-1].end] if tokens else ""


def _target(sql: str, tokens: list[Token]) -> tuple[Target, str, list[Token]]:
    """Return the table with which the tokens begin, its alias, and the tokens after both."""
    schema = None
    if len(tokens) > 2 and tokens[1].text == ".":
        schema, tokens = name_of(sql, tokens[0]), tokens[2:]
    end = 3 if len(tokens) > 2 and tokens[1].word == "AS" else 1
    return Target(schema, name_of(sql, tokens[0])), name_of(sql, tokens[end - 1]), tokens[end:]


def _change(write: SqliteWrite, tokens: list[Token]) -> SqliteWrite:
    order = find(tokens, ("ORDER", "LIMIT"))
    end = find(tokens[:order], ("RETURNING",))
    where = find(tokens[:end], ("WHERE",))
    joined = find(tokens[:where], ("FROM",))
    others = f", {_text(write.sql, tokens[joined + 1 : where])}" if joined < where else ""
    selection = f"{others} {_text(write.sql, tokens[where:end])} {_text(write.sql, tokens[order:])}"
    return write._replace(selection=selection, assigned=tuple(_assignments(write.sql, tokens[:joined])))


def _assignments(sql: str, tokens: list[Token]) -> Iterator[tuple[str, str | None]]:
    """Yield the columns of each SET clause, with their expressions. An upsert may have several clauses."""
    for clause in split(tokens[find(tokens, ("SET",)) :], ("SET",)):
        for item in split(clause[: find(clause, ("WHERE", "ON", "RETURNING"))]):
            expression = _text(sql, item[2:])
            if item[0].text == "(":
                yield from ((name_of(sql, column[0]), None) for column in split(item[0].inner))
            else:
                yield name_of(sql, item[0]), None if "SELECT" in expression.upper() else expression


def _insert(write: SqliteWrite, tokens: list[Token]) -> SqliteWrite:
    if tokens and tokens[0].text == "(":
        write = write._replace(columns=tuple(name_of(write.sql, item[0]) for item in split(tokens[0].inner)))
        tokens = tokens[1:]
    words = [token.word for token in tokens]
    write = write._replace(assigned=tuple(_assignments(write.sql, tokens)))
    end = find(tokens, ("ON", "RETURNING"))
    if words[:1] == ["DEFAULT"]:
        return write._replace(columns=(), rows=((),))
    if words[:1] != ["VALUES"] or not set(words[1:end]) <= {"(", ","}:
        return write
    rows = tokens[1:end:2][: MAX_IMAGES + 1]
    return write._replace(rows=tuple(tuple(_text(write.sql, value) for value in split(row.inner)) for row in rows))
