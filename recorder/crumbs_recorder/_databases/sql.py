"""The little that must be known about a statement inside the application: what it does, and to which table."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from crumbs_recorder._databases.columns import main_table
from crumbs_recorder._databases.syntax import unquote

WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE")

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|("(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|[\w$]+|[().])""",
    re.DOTALL,
)
_VALUE = re.compile(r"(?:(?<=[=<>,(])|(?<=[=<>,] ))(?:\d+|'[\w-]{1,64}')(?=[ ,)]|$)")
_NOISE = {"OR", "REPLACE", "IGNORE", "ABORT", "FAIL", "ROLLBACK", "INTO", "FROM", "ONLY"}
_SCANNED = 20_000


class Shape(NamedTuple):
    """For a savepoint's statements, `table` is the savepoint."""

    operation: str
    table: str | None = None
    schema: str | None = None


def shape(statement: str) -> Shape:
    """The operation in capitals, and the table that is written or else the first that is read."""
    return _shape(statement[:_SCANNED])


def quote_name(name: str) -> str:
    """An identifier as SQL."""
    return '"{}"'.format(name.replace('"', '""'))


@functools.lru_cache(maxsize=512)
def _shape(statement: str) -> Shape:
    return _read(_VALUE.sub("0", statement))  # statements with their values written in rarely repeat


@functools.lru_cache(maxsize=512)
def _read(statement: str) -> Shape:
    words = _outer_words(statement)
    upper = [word.upper() for word in words]
    start = 0
    if upper[:1] == ["WITH"]:
        start = next((place for place, word in enumerate(upper) if word == "SELECT" or word in WRITES), 0)
    operation = upper[start] if upper else "SQL"
    if operation in ("SAVEPOINT", "RELEASE") or (operation == "ROLLBACK" and "TO" in upper):
        return Shape(operation, unquote(words[-1]))
    if operation == "SELECT":
        return Shape(operation, *main_table(statement))
    place = len(words)
    if operation in WRITES or operation == "COPY":
        place = next((at for at in range(start + 1, len(words)) if upper[at] not in _NOISE), place)
    if place >= len(words) or words[place] == "(":
        return Shape(operation)
    if words[place + 1 : place + 2] == ["."] and place + 2 < len(words):
        return Shape(operation, unquote(words[place + 2]), unquote(words[place]))
    return Shape(operation, unquote(words[place]))


def _outer_words(statement: str) -> list[str]:
    """Words and names, without strings and comments, and with "(" standing for all that is in brackets."""
    words = []
    depth = 0
    for word in _TOKEN.findall(statement):
        if word == ")":
            depth = max(0, depth - 1)
        elif word:
            if depth == 0:
                words.append(word)
            depth += word == "("
    return words
