"""Checks a call trace against its declared form, so that only its texts and values need to be redacted.

A trace has thousands of records, so each field is checked for all records of a list at once.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from crumbs_core.model.calls import CallTrace

_VALUES = {"arguments", "result", "yields", "values", "args", "condition"}
"""The fields that `traces` redacts. Any other text is a name from the program's source."""

MaskNames = Callable[[set[str]], dict[str, str]]
"""Returns those of some names that hold something sensitive, each with its masked form."""


def check_trace(content: object, mask_names: MaskNames) -> None:
    """Remove the fields that are not declared, and mask the names. Raises `TypeError` if a field has the wrong type."""
    _check([content], CallTrace, mask_names)


def _check(values: list[Any], declared: Any, mask_names: MaskNames) -> None:
    if declared is Any or not values:
        return
    origin = get_origin(declared)
    if origin is UnionType:
        _check([value for value in values if value is not None], get_args(declared)[0], mask_names)
    elif origin is list:
        _require(values, list)
        _check(list(chain.from_iterable(values)), get_args(declared)[0], mask_names)
    elif hasattr(declared, "__dataclass_fields__"):
        _require(values, dict)
        _check_records(values, _fields(declared), mask_names)
    else:
        _require(values, origin or declared)


def _check_records(records: list[dict[str, Any]], fields: dict[str, Any], mask_names: MaskNames) -> None:
    for name in set().union(*records):
        if name not in fields:
            for record in records:
                record.pop(name, None)
        elif fields[name] in (int, int | None):
            _require(map(dict.get, records, repeat(name)), int, NoneType)
        else:
            values = [record[name] for record in records if name in record]
            _check(values, fields[name], mask_names)
            if fields[name] is str and name not in _VALUES and (masked := mask_names(set(values))):
                for record in records:
                    if record.get(name) in masked:
                        record[name] = masked[record[name]]


def _require(values: Iterable[object], *types: type) -> None:
    if not set(map(type, values)).issubset(types):
        raise TypeError(f"expected {types[0].__name__}")


@functools.cache
def _fields(record: type) -> dict[str, Any]:
    """The fields that are checked or redacted. One of another type would be neither, and so is not stored."""
    fields = get_type_hints(record).items()
    return {
        name: declared for name, declared in fields if name in _VALUES or declared is str or _is_structure(declared)
    }


def _is_structure(declared: Any) -> bool:
    if parts := get_args(declared):
        return all(map(_is_structure, parts))
    return declared in (int, bool, NoneType) or dataclasses.is_dataclass(declared)
