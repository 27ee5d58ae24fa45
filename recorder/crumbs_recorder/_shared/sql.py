"""The little that the application must know about a statement: what it does, and to which table."""

from __future__ import annotations

import functools
import re
from itertools import dropwhile
from typing import NamedTuple

from crumbs_recorder._shared.sql_tokens import Token, dotted, find, parse, unquote

WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE")
MYSQL = ("mysql", "mariadb")
MAX_STATEMENT = 16_000
"""How much of a statement is stored."""
MAX_PARSED = 50_000
"""How much of a statement is read to find the columns of its result."""

_VALUE = re.compile(r"(?=[\d'])(?:(?<=[=<>,(])|(?<=[=<>,] ))(?:\d+|'[\w-]{1,64}')(?=[ ,)]|$)")
_BEFORE_TABLE = {"OR", "REPLACE", "IGNORE", "ABORT", "FAIL", "ROLLBACK", "INTO", "FROM", "ONLY"}
_BEFORE_TABLE |= {"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK"}
_MYSQL_TEXT = re.compile(
    r"""'[^'\\]*(?:\\.[^'\\]*)*'?|"[^"\\]*(?:\\.[^"\\]*)*"?|`[^`]*`|/\*.*?(?:\*/|\Z)|(?:#|--\s)[^\n]*|--""", re.DOTALL
)
_MAX_SCANNED = 20_000
_HEAD_TOKENS = 10
"""A statement other than a query names its table within this many tokens."""


class StatementShape(NamedTuple):
    """For a savepoint's statements, `table` is the savepoint, and for a CALL it is the procedure."""

    operation: str
    table: str | None = None
    schema: str | None = None


def shape(statement: str, system: str = "") -> StatementShape:
    """The operation in capitals, and the table that is written or else the first that is read."""
    return _shape(standard_form(statement[:_MAX_SCANNED], system))


def standard_form(statement: str, system: str) -> str:
    """Blank out the escapes and comments that only MySQL has. Every token keeps its place in the text."""
    if system in MYSQL and ("\\" in statement or "#" in statement or "--" in statement):
        return _MYSQL_TEXT.sub(_standard_text, statement)
    return statement


def _standard_text(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] in "'\"":
        return text.replace("\\\\", "__").replace(f"\\{text[0]}", "__")
    if text == "--":  # before anything but a space it is two minus signs
        return "-+"
    return " " * len(text) if text[0] in "#-" else text


def without_values(statement: str) -> str:
    """Replace simple literals with 0, so that statements which differ only in those share a cache entry."""
    return _VALUE.sub("0", statement)


def quote_name(name: str) -> str:
    """An identifier as SQL."""
    return '"{}"'.format(name.replace('"', '""'))


@functools.lru_cache(maxsize=512)
def _shape(statement: str) -> StatementShape:
    return _read(without_values(statement))


@functools.lru_cache(maxsize=512)
def _read(statement: str) -> StatementShape:
    tokens = _from_first_word(parse(statement, _HEAD_TOKENS))
    if not tokens or tokens[0].word in ("WITH", "SELECT"):
        tokens = _from_first_word(parse(statement))
    if not tokens:
        return StatementShape("SQL")
    if tokens[0].word == "WITH":
        tokens = tokens[find(tokens, ("SELECT", *WRITES)) :] or tokens
    operation = tokens[0].word
    if operation == "SELECT":
        return StatementShape(operation, *_first_table(tokens[find(tokens, ("FROM",)) + 1 :]))
    tokens = tokens[: find(tokens, (";",))]
    if operation in ("SAVEPOINT", "RELEASE") or (operation == "ROLLBACK" and find(tokens, ("TO",)) < len(tokens)):
        return StatementShape(operation, unquote(tokens[-1].text))
    if (
        operation == "DELETE"
        and (place := find(tokens, ("FROM",))) < len(tokens)
        and tokens[place - 1].word not in ("DELETE", *_BEFORE_TABLE)
    ):
        return StatementShape(operation, *_first_table(tokens[place + 1 :]))  # `DELETE o FROM orders o JOIN ...`
    if operation == "CALL":
        return StatementShape(operation, *_table_and_schema(dotted(tokens[1:])[0]))
    if operation in WRITES or operation == "COPY":
        rest = dropwhile(lambda token: token.word in _BEFORE_TABLE, tokens[1:])
        path, _ = dotted([_as_name(token, statement) for token in rest])
        return StatementShape(operation, *_table_and_schema(path))
    return StatementShape(operation)


def _from_first_word(tokens: list[Token]) -> list[Token]:
    """Skip what stands before the keyword, such as the bracket of `(SELECT ...) UNION ...` or the brace of `{call`."""
    place = 0
    while place < len(tokens) and not tokens[place].is_name:
        tokens, place = (tokens[place].inner, 0) if tokens[place].inner else (tokens, place + 1)
    return tokens[place:]


def _as_name(token: Token, statement: str) -> Token:
    """The tokenizer takes `[order-lines]` for a subscript, but in a table's place it is a quoted name."""
    return token._replace(text=statement[token.start : token.end]) if token.text == "[" else token


def _first_table(sources: list[Token]) -> tuple[str | None, str | None]:
    """The first table of a FROM clause and its schema, also inside a subquery or joins in brackets."""
    while sources and sources[0].word in ("ONLY", "LATERAL", "("):
        inner = sources[0].inner
        if sources[0].word != "(":
            sources = sources[1:]
        elif find(inner, ("SELECT", "VALUES")) < len(inner):
            sources = inner[find(inner, ("FROM",)) + 1 :]
        else:
            sources = inner
    path, rest = dotted(sources)
    is_function = bool(rest) and rest[0].text == "("
    return (None, None) if is_function else _table_and_schema(path)


def _table_and_schema(path: list[Token]) -> tuple[str | None, str | None]:
    table = unquote(path[-1].text) if path else None
    schema = unquote(path[-2].text) if len(path) > 1 else None
    return table, schema
