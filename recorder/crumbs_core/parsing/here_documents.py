"""Takes the here-documents out of a shell script, before tree-sitter-bash parses the rest.

The grammar misreads common ones: it drops the indentation of the first line, ends a document at any line that starts
with the delimiter, and fails on `<<EOF; ls` and `<<EOF 2>&1 | tail`.
"""

import re
from typing import NamedTuple

_OPERATOR = re.compile(
    r"""(?<!<)<<(?P<strip_tabs>-?)[ \t]*(?P<delimiter>'[\w .-]+'|"[\w .-]+"|\\?[^\W\d][\w.-]*)|<<+"""
)
_NOT_BLANK = re.compile(r"\S")


class HereDocument(NamedTuple):
    text: str
    is_literal: bool
    """Whether the shell passes the text on as it stands."""
    ends_script: bool


def cut_here_documents(script: str) -> tuple[str, dict[int, HereDocument]]:
    """Return the script with each document blanked out, and the documents by the offset of their `<<`.

    The result is as long as the script. Each `<<EOF` in it has become an input redirection, `<____`.
    """
    if "<<" not in script:
        return script, {}
    documents: dict[int, HereDocument] = {}
    parts: list[str] = []
    start = 0
    while start < len(script):
        end = _line_end(script, start)
        parts.append(_OPERATOR.sub(_as_redirection, script[start:end]))
        operators = [operator for operator in _OPERATOR.finditer(script, start, end) if operator["delimiter"]]
        start = end
        for operator in operators:
            documents[operator.start()], start = _read_document(script, start, operator)
        parts.append(" " * (start - end))
    return "".join(parts), documents


def _read_document(script: str, start: int, operator: re.Match[str]) -> tuple[HereDocument, int]:
    """Return the document that begins at `start`, and the offset after its closing line."""
    delimiter = operator["delimiter"].strip("'\"\\")
    lines = []
    while start < len(script):
        end = _line_end(script, start)
        line, start = script[start:end].removesuffix("\n"), end
        if operator["strip_tabs"]:
            line = line.lstrip("\t")
        if line == delimiter:
            break
        lines.append(line + "\n")
    text = "".join(lines)
    is_quoted = delimiter != operator["delimiter"]
    is_literal = is_quoted or not any(mark in text for mark in "$`\\")
    return HereDocument(text, is_literal, ends_script=not _NOT_BLANK.search(script, start)), start


def _as_redirection(operator: re.Match[str]) -> str:
    return "<".ljust(len(operator[0]), "_" if operator["delimiter"] else " ")


def _line_end(script: str, start: int) -> int:
    newline = script.find("\n", start)
    return len(script) if newline < 0 else newline + 1
