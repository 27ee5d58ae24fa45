"""Finds the function that a user means."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from crumbs_core.model.calls import TracedFunction

_SUGGESTIONS = 5


class FunctionName(NamedTuple):
    """Two definitions can share one, as a property's getter and setter do."""

    file: str
    function: str

    @classmethod
    def of(cls, function: TracedFunction) -> "FunctionName":
        return cls(function.file, function.function)

    @property
    def bare(self) -> str:
        return self.function.rpartition(".")[2]


def matching(given: str, names: Iterable[FunctionName]) -> list[FunctionName]:
    """Return what `Cart.total`, `total` or `shop/cart.py:total` can mean. A whole name wins over the end of one."""
    file, function = _split(given)
    in_file = [name for name in names if not file or f"/{name.file}".endswith(f"/{file}")]
    found = [name for name in in_file if name.function == function]
    found = found or [name for name in in_file if name.function.endswith(f".{function}")]
    return [name for name in found if name.file == file] or found


def similar(given: str, names: list[FunctionName]) -> list[FunctionName]:
    """Return the functions whose bare names are most like the given one."""
    bare = _split(given)[1].rpartition(".")[2]
    close = get_close_matches(bare, {name.bare for name in names}, _SUGGESTIONS)
    return [name for match in close for name in names if name.bare == match][:_SUGGESTIONS]


def _split(given: str) -> tuple[str, str]:
    file, _, function = given.strip().removesuffix("()").rpartition(":")
    return file.rstrip(":").removeprefix("./"), function
