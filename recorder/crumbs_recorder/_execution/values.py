"""Small copies of arguments and results. As in `snapshot`, none of the application's code runs here."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._shared.snapshot import Limits, snapshot, stored_attributes

_BRIEF = Limits(depth=2, items=8, text=400, total=600)
UNKNOWN: Any = object()


def brief(value: Any) -> Any:
    kind = type(value)
    if kind is str:
        if len(value) <= _BRIEF.text and value.isascii():
            return value
    elif value is None or kind is bool or (kind is int and -(2**63) <= value < 2**63):
        return value
    return snapshot(value, _BRIEF)


def type_name(value: Any) -> str:
    return f"<{type(value).__name__}>"


def follow(value: Any, attributes: tuple[str, ...]) -> Any:
    """Read a chain of attributes as far as they are stored in their objects. A property gives `UNKNOWN`."""
    for attribute in attributes:
        value = stored_attributes(value).get(attribute, UNKNOWN)
        if value is UNKNOWN:
            break
    return value
