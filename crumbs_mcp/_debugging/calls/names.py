"""Finds the function that a user means."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from crumbs_core.model.calls import TracedFunction

_SUGGESTIONS = 5
_MAX_LINE_DIGITS = 9


class FunctionName(NamedTuple):
    """Two definitions can share one, as a property's getter and setter do."""

    file: str
    function: str

    @classmethod
    def of(cls, function: TracedFunction) -> "FunctionName":
        return cls(function.file, function.function)


class _Given(NamedTuple):
    file: str
    function: str
    line: int | None


def definition_of(function: TracedFunction) -> tuple[FunctionName, int]:
    """Return what a function has in common with itself in other traces."""
    return FunctionName.of(function), function.line


def matching(text: str, functions: Iterable[TracedFunction]) -> list[TracedFunction]:
    """Return what `Cart.total`, `total`, `cart.py:total`, `cart.py:14` or `Cart.total (cart.py:14)` can mean.

    A whole name wins over the end of one. With a name, a line only chooses among the functions that have that name.
    """
    file, name, line = _parse(text)
    found = [one for one in functions if not file or f"/{one.file}".endswith(f"/{file}")]
    if name or line is None:
        found = [one for one in found if one.function == name] or [
            one for one in found if _with_module(one).endswith(f".{name}")
        ]
    found = [one for one in found if one.file == file] or found
    if line is None:
        return found
    around = [one for one in found if one.line <= line <= one.end_line]
    innermost = {one.file: one for one in sorted(around, key=lambda one: one.line)}
    return list(innermost.values()) or (found if name else [])


def similar(text: str, functions: list[TracedFunction]) -> list[TracedFunction]:
    """Return the functions of the given class or file, or else those whose bare names are most like the given one."""
    given = _parse(text)
    within = [
        one
        for one in functions
        if f".{given.function}." in f".{one.function}" or (not given.function and one.file.endswith(given.file))
    ]
    close = get_close_matches(_bare(given.function), {_bare(one.function) for one in functions}, _SUGGESTIONS)
    return within or [one for match in close for one in functions if _bare(one.function) == match][:_SUGGESTIONS]


def _bare(name: str) -> str:
    return name.rpartition(".")[2]


def _with_module(function: TracedFunction) -> str:
    module = function.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return f".{module}.{function.function}"


def _parse(text: str) -> _Given:
    text = text.replace("«", "").replace("»", "").strip().removesuffix("()")
    if " (" in text and text.endswith(")"):  # a suspect
        name, _, place = text[:-1].partition(" (")
    elif " in " in text:  # a frame
        place, _, name = text.rpartition(" in ")
    else:
        place, _, name = text.rpartition(":")
        if name.isdecimal() or name.endswith(".py"):
            place, name = text, ""
    file, _, line = place.rpartition(":")
    if line.isdecimal() and len(line) <= _MAX_LINE_DIGITS:
        return _Given(file.removeprefix("./"), name, int(line))
    return _Given(place.rstrip(":").removeprefix("./"), name, None)
