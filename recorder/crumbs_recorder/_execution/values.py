"""Small copies of arguments, results and operands. As in `snapshot`, none of the application's code runs here.

A run makes thousands of these, so the usual kinds of value are copied here, and only the others by `snapshot`.
"""

from __future__ import annotations

import types
import weakref
from itertools import islice
from typing import Any

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.hidden_fields import MASK, hidden_names
from crumbs_recorder._shared.snapshot import (
    CODE,
    Limits,
    is_copied_by_fields,
    is_installed,
    snapshot,
    stored_attributes,
)

_BRIEF = Limits(depth=2, items=8, text=400, total=600)
_INSIDE = Limits(depth=1, items=8, text=120, total=300)
_MAX_INTEGER = 2**63
_MAX_FIELDS_READ = 40
_ABSENT: Any = object()


class _Class:
    """How the instances of one class are copied."""

    def __init__(self, kind: type) -> None:
        self.name = kind.__name__
        self.marker = f"<{self.name}>"
        self.is_code = issubclass(kind, CODE)
        self.has_fields = is_copied_by_fields(kind)
        """Whether it is neither a container nor has a text of its own, as a date has."""
        self.is_named_inside = kind is not type(None) and (self.is_code or self.has_fields)
        """Whether only its name is shown inside another value."""
        self.is_plain = self.has_fields and not (is_installed(kind) or hidden_names(kind))
        self.hidden_names = hidden_names(kind)
        has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
        owners = (base for base in kind.__mro__ if type(vars(base).get("__dict__")) is types.GetSetDescriptorType)
        owner = None if has_slots or self.is_code else next(owners, None)
        self.dict_owner = None if owner is None else weakref.ref(owner)
        """The base whose descriptor gives all that an instance stores, if there is one."""
        key = id(kind)
        self._forget = weakref.ref(kind, lambda _, classes=_classes: classes.pop(key, None))  # type: ignore[misc]


_classes: dict[int, _Class] = {}
"""By id, since hashing a class can run its metaclass, and holding it would keep it alive."""


def _class_of(kind: type) -> _Class:
    return _classes.get(id(kind)) or _classes.setdefault(id(kind), _Class(kind))


def brief(value: Any, depth: int = _BRIEF.depth) -> Any:
    """A copy in the form of `snapshot`. An object inside another value shows only its class."""
    kind = type(value)
    if kind is str:
        if len(value) <= _INSIDE.text and value.isascii():
            return value
    elif value is None or kind is bool or (kind is int and -_MAX_INTEGER <= value < _MAX_INTEGER):
        return value
    try:
        return _copy(value, kind, depth)
    except Exception as error:  # such as a dictionary that another thread is changing
        if not guarded.swallows(error):
            raise
        return f"<unreadable {kind.__name__}>"


def _copy(value: Any, kind: type, depth: int) -> Any:
    if kind is list or kind is tuple:
        if not depth:
            return f"<cut: {len(value)} items>" if value else []
        items = [brief(item, depth - 1) for item in value[: _BRIEF.items]]
        return items if len(value) <= _BRIEF.items else [*items, f"<cut: {len(value)} items in all>"]
    if kind is dict and not depth:
        return f"<cut: {len(value)} keys>" if value else {}
    known = _classes.get(id(kind)) or _class_of(kind)
    if known.is_code or (known.has_fields and not depth):
        return known.marker
    if known.is_plain:
        return _fields(value, known, depth)
    return snapshot(value, _BRIEF if depth == _BRIEF.depth else _INSIDE if depth else _INSIDE._replace(depth=0))


def _fields(value: object, known: _Class, depth: int) -> Any:
    copied: dict[str, Any] = {"__type__": known.name}
    for name, item in list(islice(_stored(value, known).items(), _MAX_FIELDS_READ)):
        if type(name) is str and name[:1] != "_":
            if len(copied) > _BRIEF.items:
                copied["<cut>"] = "more keys"
                break
            inner = _classes.get(id(type(item)))
            copied[name] = inner.marker if inner and inner.is_named_inside else item if item is None else brief(item, 0)
    return copied if len(copied) > 1 else known.marker


def _stored(value: object, known: _Class) -> dict[Any, Any]:
    if known.dict_owner and type(stored := vars(known.dict_owner())["__dict__"].__get__(value)) is dict:
        return stored
    return stored_attributes(value)


def masked(value: object) -> Any:
    """What stands for a value that the application calls sensitive."""
    return None if value is None else MASK


@guarded
def brief_operands(paths: tuple[tuple[str, ...], ...], variables: tuple[object, ...]) -> dict[str, Any]:
    """The values that a condition read, as far as they are stored in their objects. A property is left out."""
    values = {}
    for path, value in zip(paths, variables):
        for attribute in path[1:]:
            known = _class_of(type(value))
            value = _stored(value, known).get(attribute, _ABSENT)
            if value is _ABSENT:
                break
            if attribute in known.hidden_names and value is not None:
                value = MASK
        if value is not _ABSENT and not _class_of(type(value)).is_code:
            values[".".join(path)] = brief(value, _INSIDE.depth)
    return values
