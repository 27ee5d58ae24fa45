"""Recorded text is untrusted. It reaches a reply only through these functions, and never starts a line.

It stands between « and », which it cannot contain, or after a gutter such as `12| `, or inside a line of JSON. Only
what looks like a plain name stands bare.
"""

import re
from itertools import islice
from typing import Any

import orjson

from crumbs_mcp._runs.values import ABSENT, length

_TERMINAL_CODES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78cM])"
)
# Controls, line separators, direction overrides, lone surrogates and invisible tags.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    r"\U000e0000-\U000e007f]"
)
_INLINE = str.maketrans({"\n": "\\n", "\t": " ", "«": "‹", "»": "›"})
_PLAIN_NAME = re.compile(r"(?:[A-Z]{3,8} )?[\w/<{.][\w/<>{}.:@+-]{0,159}", re.ASCII)


def clean(text: str) -> str:
    """Text without terminal codes and control characters; line feeds and tabs stay."""
    return _UNSAFE.sub("", _TERMINAL_CODES.sub("", text))


def one_line(text: str, limit: int = 200) -> str:
    """Clean text on one line, of about `limit` characters at most."""
    line = clean(text[: limit * 4 + 200]).strip().translate(_INLINE)
    return line if len(line) <= limit and len(text) <= limit * 4 + 200 else f"{line[:limit]}…"


def quote(text: str, limit: int = 200) -> str:
    """Recorded text within a line."""
    return f"«{one_line(text, limit)}»"


def name(text: str, limit: int = 120) -> str:
    """A recorded name, route or path: bare if it could not be mistaken for anything else."""
    return text if len(text) <= limit and _PLAIN_NAME.fullmatch(text) else quote(text, limit)


def gutter(label: object, text: str, limit: int = 300) -> str:
    """A recorded line as it stands, on a line of its own."""
    line = clean(text[: limit * 4 + 200]).rstrip().replace("\n", "\\n")
    return f"{label}| {line if len(line) <= limit else line[:limit] + '…'}"


def to_json(recorded: Any) -> str:
    """Compact JSON on one line, with unsafe characters escaped and so nothing lost."""
    return _UNSAFE.sub(_escape, orjson.dumps(recorded).decode())


def value(recorded: Any, limit: int = 200) -> str:
    """A recorded value of any type. Numbers, booleans and null stand bare."""
    if recorded is None or isinstance(recorded, int | float):
        return to_json(recorded)
    return quote(literal(recorded, limit), limit + 20)


def literal(recorded: Any, limit: int = 200) -> str:
    """A value as JSON-like text of about `limit` characters, for use within `quote`. Long parts give way first."""
    for characters, items, depth in ((limit, 50, 8), (80, 12, 8), (60, 5, 8), (40, 2, 4), (24, 1, 3), (24, 1, 2)):
        text = _literal(shrink(recorded, min(characters, limit), items, max(items, 16), depth))
        if len(text) <= limit or isinstance(recorded, str):
            return text
    return text if len(text) <= 2 * limit else f"{text[: 2 * limit]}…"


def shown(recorded: Any, limit: int) -> str:
    """As `literal`, for a value that may be `ABSENT`."""
    return "(missing)" if recorded is ABSENT else literal(recorded, limit)


def shrink(recorded: Any, characters: int, items: int, keys: int, depth: int = 8) -> Any:
    """A copy with long strings, lists and dictionaries cut, and each cut marked with what is missing."""
    if isinstance(recorded, str) and len(recorded) > characters + 12:
        return f"{recorded[:characters]}…(+{len(recorded) - characters})"
    if isinstance(recorded, list | dict) and recorded and not depth:
        return "…"
    if isinstance(recorded, list):
        rest = [f"…({length(recorded)} in all)"] if len(recorded) > items else []
        return [shrink(item, characters, items, keys, depth - 1) for item in recorded[:items]] + rest
    if isinstance(recorded, dict):
        kept = {
            shrink(key, max(characters, 40), 0, 0): shrink(item, characters, items, keys, depth - 1)
            for key, item in islice(recorded.items(), keys)
        }
        return kept | ({"…": f"+{len(recorded) - keys}"} if len(recorded) > keys else {})
    return recorded


def _literal(recorded: Any) -> str:
    if isinstance(recorded, list):
        return f"[{', '.join(map(_literal, recorded))}]"
    if isinstance(recorded, dict):
        fields = ", ".join(f"{key}: {_literal(item)}" for key, item in recorded.items() if key != "__type__")
        return f"{recorded.get('__type__', '')}{{{fields}}}"
    if isinstance(recorded, str):
        return recorded if recorded.startswith("…") else f'"{recorded}"'
    return to_json(recorded)


def _escape(match: re.Match[str]) -> str:
    units = match[0].encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))
