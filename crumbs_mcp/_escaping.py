"""Makes untrusted text safe to print: without terminal codes, control characters or invisible characters."""

import re
from typing import Any

import orjson

_TERMINAL_CODES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78cM])"
)
# Controls, line separators, direction overrides, lone surrogates and invisible tags.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    r"\U000e0000-\U000e007f]"
)
_INLINE = str.maketrans({"\n": "\\n", "\t": " ", "«": "‹", "»": "›"})


def clean(text: str) -> str:
    """Return text without terminal codes and control characters; line feeds and tabs stay."""
    return _UNSAFE.sub("", _TERMINAL_CODES.sub("", text))


def one_line(text: str, limit: int = 200) -> str:
    """Return clean text on one line, of about `limit` characters at most."""
    start = enough_for(text, limit)
    line = clean(start).strip().translate(_INLINE)
    return line if len(line) <= limit and len(start) == len(text) else f"{line[:limit]}…"


def enough_for(text: str, limit: int) -> str:
    """Return a start of a text that still has `limit` characters after cleaning, unless it is mostly codes."""
    return text[: limit * 4 + 200]


def to_json(recorded: Any) -> str:
    """Return compact JSON on one line. Unsafe characters are escaped, so nothing is lost."""
    return _UNSAFE.sub(_escape, orjson.dumps(recorded).decode())


def _escape(match: re.Match[str]) -> str:
    units = match[0].encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))
