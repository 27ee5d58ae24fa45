"""SQL as a tree of tokens, in which a pair of brackets with its contents is one token. Any text can be parsed."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|(
        [Ee]'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'?|'[^']*(?:''[^']*)*'?|\$([^\W\d]\w*|)\$.*?(?:\$\2\$|\Z)
        |"[^"]*(?:""[^"]*)*"|`[^`]*(?:``[^`]*)*`|\[[^\W\d][\w ]*\]|[\w$]+|\S
    )""",
    re.DOTALL | re.VERBOSE,
)
_NAME = re.compile(r"""[^\W\d][\w$]*\Z|["`\[].""", re.DOTALL)
_LONGEST_WORD = 64


class Token(NamedTuple):
    """`word` is the text in capitals. For brackets both are the opening one, and `inner` is what they hold."""

    text: str
    word: str
    start: int
    end: int
    inner: list[Token]

    @property
    def is_name(self) -> bool:
        """Whether this is a keyword or an identifier."""
        return bool(_NAME.match(self.text))


def parse(statement: str, limit: int | None = None) -> list[Token]:
    """The outermost tokens, without comments and closing semicolons. `limit` stops after that many tokens."""
    tokens: list[Token] = []
    outer: list[list[Token]] = []
    matches = (match for match in _TOKEN.finditer(statement) if match[1])  # a comment has no group
    for match in islice(matches, limit):
        text = match[1]
        if text in (")", "]") and outer:
            tokens = outer.pop()
            tokens[-1] = tokens[-1]._replace(end=match.end())
        else:
            tokens.append(Token(text, text[:_LONGEST_WORD].upper(), match.start(), match.end(), []))
            if text in ("(", "["):
                outer.append(tokens)
                tokens = tokens[-1].inner
    tokens = outer[0] if outer else tokens
    while tokens and tokens[-1].text == ";":
        tokens.pop()
    return tokens


def find(tokens: list[Token], words: Container[str], start: int = 0) -> int:
    """The place of the first of some keywords, or the end. The FROM of `IS DISTINCT FROM` does not count."""
    for place in range(start, len(tokens)):
        if tokens[place].word in words and not (place and tokens[place - 1].word in (".", "DISTINCT", "AS")):
            return place
    return len(tokens)


def split(tokens: list[Token], separators: Container[str] = (",",)) -> list[list[Token]]:
    """The items of a list."""
    items: list[list[Token]] = [[]]
    for token in tokens:
        if token.word in separators:
            items.append([])
        else:
            items[-1].append(token)
    return [item for item in items if item]


def dotted(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    """The parts of the `schema.table.column` with which the tokens begin, and the tokens after it."""
    if not tokens or not (tokens[0].is_name or tokens[0].text == "*"):
        return [], tokens
    end = 1
    while end + 1 < len(tokens) and tokens[end].text == ".":
        end += 2
    return tokens[:end:2], tokens[end:]


def walk(tokens: list[Token]) -> Iterator[Token]:
    """All tokens at any depth, in the order of the text."""
    for token in tokens:
        yield token
        if token.inner:
            yield from walk(token.inner)


def unquote(name: str) -> str:
    """An identifier without its quotes."""
    return name[1:-1].replace(name[0] * 2, name[0]) if name[0] in '"`[' else name
