"""Grouping, which most detectors need in order to report a repeated fact once."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")


def groups(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Return lists of the items with equal keys, in the order of their first appearance."""
    found: dict[Hashable, list[T]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return list(found.values())
