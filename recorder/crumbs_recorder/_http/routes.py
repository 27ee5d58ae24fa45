"""Turns a route that is a regular expression into the form in which other routes are written."""

from __future__ import annotations

import functools
import re

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^]\\])*\]|\(\?P<\w+>|\(\?<?[:=!]|\{[\d,]+\}|.")
_SIGNS_OF_EXPRESSION = ("^", "$", "\\", "(", "[", ".*", ".+")
_QUANTIFIERS = ("?", "*", "+", "{")
_ANCHORS = ("^", "$", r"\A", r"\Z")
_UNNAMED = "<path>"


@functools.lru_cache(maxsize=1024)
def readable_route(pattern: str) -> str:
    r"""Return `items/<pk>.<format>` for `^items/(?P<pk>[^/.]+)\.(?P<format>\w+)$`, and any other route as it is."""
    if not any(sign in pattern for sign in _SIGNS_OF_EXPRESSION):
        return pattern
    parts: list[str] = []
    group_starts: list[tuple[int, str]] = []
    for token in _TOKEN.findall(pattern):
        if token.startswith("("):
            group_starts.append((len(parts), token))
        elif token == ")" and group_starts:
            start, opening = group_starts.pop()
            parts[start:] = [_group(opening, "".join(parts[start:]))]
        elif token not in _ANCHORS and not token.startswith(_QUANTIFIERS):
            parts.append(_atom(token))
        elif token in ("*", "+") and parts[-1:] == ["."]:
            parts[-1] = _UNNAMED
    return "".join(parts)


def _group(opening: str, inside: str) -> str:
    if opening.startswith("(?P"):
        return opening[len("(?P") :]
    if opening == "(":
        return _UNNAMED
    return inside if opening == "(?:" else ""


def _atom(token: str) -> str:
    is_class = token.startswith("[") or (token.startswith("\\") and token[1:].isalpha())
    return _UNNAMED if is_class else token.removeprefix("\\")
