"""The parts of a single-table INSERT, REPLACE, UPDATE or DELETE that tell which rows it touches."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from itertools import dropwhile
from typing import NamedTuple

from crumbs_recorder._databases.queries import NOT_SINGLE, NoImages
from crumbs_recorder._shared.sql import WRITES, standard_form
from crumbs_recorder._shared.sql_tokens import Token, dotted, find, parse, split, unquote, walk

_MODIFIERS = ("LOW_PRIORITY", "HIGH_PRIORITY", "QUICK", "IGNORE", "INTO", "FROM")
_PURE_WORDS = """
    AND OR NOT XOR IN EXISTS ANY ALL SOME BETWEEN LIKE IS WHEN THEN ELSE CASE SELECT FROM WHERE JOIN ON USING AS BY
    HAVING UNION BINARY ROW INTERVAL CHAR DECIMAL CAST CONVERT COALESCE IFNULL NULLIF IF ISNULL GREATEST LEAST ABS ROUND
    FLOOR CEIL MOD LOWER UPPER TRIM CONCAT CONCAT_WS LEFT RIGHT SUBSTRING SUBSTR REPLACE LENGTH CHAR_LENGTH LOCATE INSTR
    FIND_IN_SET REGEXP_LIKE HEX UNHEX MD5 SHA1 SHA2 UUID_TO_BIN COUNT MIN MAX SUM AVG DATE YEAR MONTH DAY DATE_ADD
    DATE_SUB DATEDIFF TIMESTAMPDIFF DATE_FORMAT FROM_UNIXTIME JSON_EXTRACT JSON_UNQUOTE JSON_CONTAINS JSON_VALUE
"""
_PURE = frozenset(_PURE_WORDS.split())
"""The words before a bracket that neither have an effect nor depend on the session. A stored function may do both."""
_CLOCKS = frozenset(
    ["NOW", "CURDATE", "CURRENT_DATE", "CURRENT_TIMESTAMP", "UTC_TIMESTAMP", "UTC_DATE", "UNIX_TIMESTAMP"]
)
_OF_THE_SESSION = frozenset(("@", "FOR", "LOCK", "INTO", "DEFAULT", "NEXTVAL", "CURRVAL", "CURRENT_USER"))


class Expression(NamedTuple):
    sql: str
    is_harmless: bool = True
    """Whether another connection can evaluate it."""
    is_constant: bool = True
    """Whether it gives the same value then, for the same row."""


class MySqlWrite(NamedTuple):
    operation: str
    alias: str
    where: Expression = Expression("true")
    limit: Expression | None = None
    """ORDER BY and LIMIT."""
    assignments: Mapping[str, Expression] = {}
    columns: list[str] | None = None
    """The columns that an INSERT lists."""
    rows: list[list[Expression]] | None = None
    may_conflict: bool = False
    """Whether it may skip, update or replace a row that is there."""


@functools.lru_cache(maxsize=256)
def parse_write(statement: str) -> MySqlWrite:
    """Take a single-table write apart. Raises `NoImages` for any other statement."""
    tokens = parse(standard_form(statement, "mysql"))
    if not tokens or tokens[0].word not in WRITES or "/*!" in statement or "/*M!" in statement:
        raise NoImages(NOT_SINGLE)
    operation, tokens = tokens[0].word, tokens[1 : find(tokens, ("RETURNING",))]
    named = list(dropwhile(lambda token: token.word in _MODIFIERS, tokens))
    path, rest = dotted(named)
    if not path or path[0].word == "DELAYED":
        raise NoImages(NOT_SINGLE)
    if operation in ("INSERT", "REPLACE"):
        ignores = any(token.word == "IGNORE" for token in tokens[: len(tokens) - len(named)])
        write = MySqlWrite(operation, path[-1].text, may_conflict=ignores or operation == "REPLACE")
        return _insert(statement, write, rest)
    limit = find(rest, ("ORDER", "LIMIT"))
    where = find(rest[:limit], ("WHERE",))
    assignments = find(rest[:where], ("SET",))
    alias = [token for token in rest[:assignments] if token.word != "AS"] or path[-1:]
    if len(alias) > 1:
        raise NoImages(NOT_SINGLE)
    write = MySqlWrite(operation, alias[0].text, assignments=_assignments(statement, rest[assignments + 1 : where]))
    if condition := rest[where + 1 : limit]:
        write = write._replace(where=_expression(statement, condition))
    return write._replace(limit=_expression(statement, rest[limit:])) if rest[limit:] else write


def _insert(statement: str, write: MySqlWrite, tokens: list[Token]) -> MySqlWrite:
    if tokens and tokens[0].text == "(" and find(tokens[0].inner, ("SELECT",)) == len(tokens[0].inner):
        write, tokens = write._replace(columns=[_name(item) for item in split(tokens[0].inner)]), tokens[1:]
    words = [token.word for token in tokens]
    end = next((place for place in range(len(words)) if words[place : place + 2] == ["ON", "DUPLICATE"]), len(words))
    write = write._replace(may_conflict=write.may_conflict or end < len(words))
    given = tokens[1 : words.index("AS") if "AS" in words[:end] else end]
    if words[:1] == ["SET"]:
        assigned = _assignments(statement, given)
        return write._replace(columns=list(assigned), rows=[list(assigned.values())])
    if words[:1] in (["VALUES"], ["VALUE"]):
        rows = [split(token.inner) for token in given if token.text == "("]
        return write._replace(rows=[[_expression(statement, value) for value in row] for row in rows])
    return write


def _assignments(statement: str, tokens: list[Token]) -> dict[str, Expression]:
    targets = (dotted(item) for item in split(tokens))
    return {_name(path): _expression(statement, rest[1:]) for path, rest in targets if path and len(rest) > 1}


def _name(path: list[Token]) -> str:
    return unquote(path[-1].text).lower()


def _expression(statement: str, tokens: list[Token]) -> Expression:
    flat = list(walk(tokens))
    words = {token.word for token in flat}
    calls = {name.word for name, after in zip(flat, flat[1:]) if after.text == "(" and name.is_name}
    is_harmless = calls <= _PURE | _CLOCKS and words.isdisjoint(_OF_THE_SESSION)
    is_constant = is_harmless and words.isdisjoint(_CLOCKS) and "SELECT" not in words
    return Expression(statement[tokens[0].start : tokens[-1].end], is_harmless, is_constant)
