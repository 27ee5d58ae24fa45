"""Reads the marks that a recorder leaves in its copy of a value."""

import re
from typing import Any

_PLACEHOLDER = re.compile(r"<(?:_*[A-Z]\w*|[a-z_]+|\d+ bytes|cut: [^<>]*|unreadable \w+)>|\d+ keys in all")
_MARKED = re.compile(r"(?s)(?:<\d+ bytes> )?(.*?)(?:<cut: [^<>]*>)?")
_PRINTABLE = range(32, 127)
LONGEST_FRAGMENT = 3


def is_placeholder(text: str) -> bool:
    """Tell whether `text` stands for what was not copied, as `<Session>` does."""
    return bool(_PLACEHOLDER.fullmatch(text))


def is_cut(text: str) -> bool:
    """Tell whether `text` is only the beginning of a longer one."""
    return text.endswith(" in all>")


def content_of(text: str) -> str:
    """Return `text` without the marks which say that it was bytes, or was cut."""
    match = (text.startswith("<") or is_cut(text)) and _MARKED.fullmatch(text)
    return match[1] if match else text


def fragment_of(value: Any) -> str:
    """Return what a loop over a text may have taken from it: a few characters, or the one with this code."""
    if type(value) is int:
        return chr(value) if value in _PRINTABLE else ""
    if type(value) is str and len(content := content_of(value)) <= LONGEST_FRAGMENT:
        return content
    return ""


def spelled_by(items: list[Any] | dict[str, Any]) -> str:
    """Return the text that a container's items or keys spell, as those of `list(text)` do, or else nothing."""
    if len(items) <= LONGEST_FRAGMENT or not fragment_of(next(iter(items))):
        return ""
    return "".join(map(fragment_of, items))
