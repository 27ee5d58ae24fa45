"""Writes a command as one line for a shell. Whatever a word holds, it stays text, in the shell and on the terminal."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from crumbs_mcp._admin.rerun.gaps import Gap
from crumbs_mcp._admin.rerun.request import Request

_NOT_IN_VARIABLE = re.compile(r"[^A-Z0-9]+")
_LONGEST_VARIABLE = 60


class Variables:
    """Stands in for what is missing. The shell refuses to run the command until each variable is set."""

    def __init__(self) -> None:
        self._mark = f"x{os.urandom(8).hex()}x"  # it passes any encoding unchanged, and no recorded text has it
        self.names: dict[str, Gap] = {}

    def __call__(self, gap: Gap) -> str:
        variable = _NOT_IN_VARIABLE.sub("_", gap.name.upper())[:_LONGEST_VARIABLE].strip("_")
        while self.names.setdefault(variable, gap) != gap:
            variable += "_"
        return f"{self._mark}{variable}{self._mark}"

    def line(self, words: Iterable[str]) -> str:
        return " ".join(map(self._word, words))

    def _word(self, word: str) -> str:
        pieces = word.split(self._mark)
        quoted = (f'"${{{piece}:?}}"' if at % 2 else shell_word(piece) for at, piece in enumerate(pieces) if piece)
        return "".join(quoted) or "''"


def shell_word(text: str) -> str:
    """Quote a word. One with a line break or another unprintable character is written with escapes."""
    if text.isprintable():
        return shlex.quote(text)
    escapes = (one if one.isprintable() and one not in "\\'!" else _octal(one) for one in text)
    return f"$'{''.join(escapes)}'"


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode("utf-8", "replace"))


def curl_words(request: Request, base: str) -> Iterator[str]:
    """No option lets recorded text name a file, a proxy or another URL."""
    yield from ("curl", "-i", "--noproxy", "*", "--globoff", "--path-as-is")
    body, headers = request.body, dict(request.headers)
    if request.method == "HEAD" and not body:
        yield "--head"
    elif request.method != "GET" or body:
        yield from ("-X", request.method)
    yield base + request.target
    if headers.pop("accept-encoding", None):
        yield "--compressed"
    if body and body.parts:
        headers.pop("content-type", None)
    for key, value in headers.items():
        yield from ("-H", f"{key}: {value}" if value else f"{key};")
    if body and body.parts:
        for key, part in body.parts:
            yield from ("-F", f"{key}=@{part}") if isinstance(part, Path) else ("--form-string", f"{key}={part}")
    elif body:
        yield from ("--data-binary", f"@{body.file}") if body.file else ("--data-raw", body.text)
