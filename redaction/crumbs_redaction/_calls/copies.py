"""Reads the marks that a recorder leaves in its copy of a value."""

from typing import Any

from crumbs_redaction._patterns import regex

_PLACEHOLDER = regex(r"<(?:_*[A-Z]\w*|[a-z_]+|\d+ bytes|cut: [^<>]*|unreadable \w+)>|\d+ keys in all|more keys")
_MARKED = regex(r"(?s)(?:<\d+ bytes> )?(.*?)(?:<cut: [^<>]*>)?")
_PRINTABLE = range(32, 127)
CLASS = "__type__"
"""The copy of an object has its class under this key, and its fields under the others."""
LONGEST_FRAGMENT = 3
SHORTEST_NUMBER = 1000
"""A smaller number that equals a secret is a coincidence."""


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


def texts_in(pending: list[Any], ready: dict[int, set[str]]) -> set[str]:
    """Return the strings, large numbers and keys in some values. `ready` has those of some dictionaries, by id.

    The list is used up. The names of an object's fields are code, and so are left out.
    """
    texts: set[str] = set()
    while pending:
        value = pending.pop()
        sort = type(value)
        if sort is str:
            texts.add(value)
        elif sort is dict and id(value) in ready:
            texts |= ready[id(value)]
        elif sort is dict and CLASS in value:
            pending += value.values()
        elif sort is dict or sort is list:
            pending += value
            pending += value.values() if sort is dict else ()
            if spelled := spelled_by(value):
                texts.add(spelled)
        elif sort is int and value >= SHORTEST_NUMBER:
            texts.add(str(value))
    return texts
