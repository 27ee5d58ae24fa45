"""Recorded text is untrusted. It reaches a reply only through these functions, and never starts a line.

It stands between « and », which it cannot contain, or after a gutter such as `12| `, or inside a line of JSON. Only
what looks like a plain name stands bare.
"""

import re
from itertools import islice
from typing import Any

from crumbs_mcp._escaping import clean, enough_for, one_line, to_json
from crumbs_mcp._runs.values import ABSENT, length

_PLAIN_NAME = re.compile(r"(?:[A-Z]{3,8} )?[\w/<{.][\w/<>{}.:@+-]{0,159}", re.ASCII)
_SMALLER_SIZES = ((80, 12, 8), (60, 5, 8), (40, 2, 4), (24, 1, 3), (24, 1, 2))
"""The characters of a string, items of a list and levels of nesting to try, until a value fits."""


def quote(text: str, limit: int = 200) -> str:
    """Return recorded text for use within a line."""
    return f"«{one_line(text, limit)}»"


def name(text: str, limit: int = 120) -> str:
    """Return a recorded name, route or path. It is not quoted if it cannot be mistaken for anything else."""
    return text if len(text) <= limit and _PLAIN_NAME.fullmatch(text) else quote(text, limit)


def gutter(label: object, text: str, limit: int = 300) -> str:
    """Return a recorded line as it stands, behind a label, for a line of its own."""
    line = clean(enough_for(text, limit)).rstrip().replace("\n", "\\n")
    return f"{label}| {line if len(line) <= limit else line[:limit] + '…'}"


def value(recorded: Any, limit: int = 200) -> str:
    """Return a recorded value of any type. Numbers, booleans and null have no quotation marks."""
    if recorded is None or isinstance(recorded, int | float):
        return to_json(recorded)
    return quote(literal(recorded, limit), limit + 20)


def literal(recorded: Any, limit: int = 200) -> str:
    """Return a value as JSON-like text of about `limit` characters, for `quote`. Long parts are cut first."""
    for characters, items, depth in ((limit, 50, 8), *_SMALLER_SIZES):
        text = _literal(shrink(recorded, min(characters, limit), items, max(items, 16), depth))
        if len(text) <= limit or isinstance(recorded, str):
            return text
    return text if len(text) <= 2 * limit else f"{text[: 2 * limit]}…"


def shown(recorded: Any, limit: int) -> str:
    """As `literal`, for a value that may be `ABSENT`."""
    return "(missing)" if recorded is ABSENT else literal(recorded, limit)


def shrink(recorded: Any, characters: int, items: int, keys: int, depth: int = 8) -> Any:
    """Return a copy with long strings, lists and dictionaries cut, and each cut marked with what is missing."""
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
