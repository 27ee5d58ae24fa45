"""The one-token changes that can be made to a source file."""

import ast
import io
import tokenize
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..functions import Definition

_SWAPS = [
    ("==", "!="),
    ("<", "<="),
    (">", ">="),
    ("+", "-"),
    ("+=", "-="),
    ("<<", ">>"),
    ("&", "|"),
    ("and", "or"),
    ("True", "False"),
    ("min", "max"),
    ("any", "all"),
    ("break", "continue"),
]
_REPLACEMENTS = dict(_SWAPS) | {new: old for old, new in _SWAPS} | {"not": "", "is": "is not", "in": "not in"}
_LAYOUT = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)


@dataclass(frozen=True)
class Mutation:
    file: str
    line: int
    column: int
    old: str
    new: str

    def applied_to(self, source: str) -> str:
        lines = source.split("\n")
        before, rest = lines[self.line - 1][: self.column], lines[self.line - 1][self.column :]
        if not rest.startswith(self.old):
            raise ValueError(f"{self.file}:{self.line} has no {self.old!r} in column {self.column}")
        rest = rest.removeprefix(self.old)
        lines[self.line - 1] = before + (self.new + rest if self.new else rest.lstrip(" "))
        return "\n".join(lines)


def mutations_in(root: Path, file: str, executed: Container[int]) -> Iterator[Mutation]:
    """The changes inside functions, in the statements that begin on an executed line. Some of them do not compile."""
    source = (root / file).read_text(encoding="utf-8")
    bodies = _lines_of_bodies(source)
    for statement_line, token in _tokens(source):
        if statement_line in executed and statement_line in bodies and (new := _replacement(token)) is not None:
            yield Mutation(file, *token.start, token.string, new)


def _replacement(token: tokenize.TokenInfo) -> str | None:
    if token.type == tokenize.NUMBER and isinstance(number := ast.literal_eval(token.string), int):
        return str(number + 1)
    return _REPLACEMENTS.get(token.string) if token.type in (tokenize.OP, tokenize.NAME) else None


def _lines_of_bodies(source: str) -> set[int]:
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, Definition)]
    return {line for node in functions for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)}


def _tokens(source: str) -> Iterator[tuple[int, tokenize.TokenInfo]]:
    """Each token, with the line on which its statement begins."""
    first_line = 0
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.NEWLINE:
            first_line = 0
        elif token.type not in _LAYOUT:
            first_line = first_line or token.start[0]
            yield first_line, token
