"""Copies of the application's values, as plain JSON data of bounded size.

None of the application's code runs here: no `repr`, no `__iter__`, no property. Even `isinstance` is avoided, because
it asks for `__class__`, which makes a lazy object load itself.
"""

from __future__ import annotations

import re
import types
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from crumbs_recorder._shared import real
from crumbs_recorder._shared.hidden_fields import mask_hidden_fields


class Limits(NamedTuple):
    """Levels of nesting, items of one container, characters of one string, and characters in all."""

    depth: int
    items: int
    text: int
    total: int


LOGGED = Limits(depth=64, items=100_000, text=4_000_000, total=8_000_000)
MODEL_CONTENT = Limits(depth=32, items=20_000, text=400_000, total=1_000_000)
VALUES = Limits(depth=8, items=200, text=4_000, total=64_000)
POSITIONAL = Limits(*VALUES)
"""The same limits for a query's parameters and rows, in which a named tuple is a list like any other."""
LOCALS = Limits(depth=4, items=30, text=500, total=3_000)

# Read backwards from a cut: the word that it split, then groups of digits or capitals, as in a card number or IBAN.
_SPLIT_VALUE = re.compile(r"[^\s\"',;&<>]{0,1024}(?:[ ()+.-]{1,2}[0-9A-Z]{1,6}(?![a-z])){0,8}")
_TEXTUAL = {
    ("datetime", "datetime"): "isoformat",
    ("datetime", "date"): "isoformat",
    ("datetime", "time"): "isoformat",
    ("datetime", "timedelta"): "__str__",
    ("decimal", "Decimal"): "__str__",
    ("fractions", "Fraction"): "__str__",
    ("uuid", "UUID"): "__str__",
    ("bson.objectid", "ObjectId"): "__str__",
    ("bson.decimal128", "Decimal128"): "__str__",
    ("pathlib", "PurePath"): "__str__",
    ("pathlib._local", "PurePath"): "__str__",
    ("builtins", "range"): "__repr__",
    ("builtins", "complex"): "__repr__",
}
_textual_classes: dict[int, tuple[type, Callable[[Any], str]]] = {}
"""Those of `_TEXTUAL` that were met, with their methods. They are found by id, as a hash could run a metaclass."""
_SEQUENCES = {("builtins", name) for name in ("list", "tuple", "set", "frozenset")} | {("collections", "deque")}
_OTHER_VALUES = {("enum", "Enum"), ("sqlite3", "Row")}
_COPIED_BY_VALUE = (dict, str, int, float, bytes, bytearray, memoryview, BaseException)
_PLAIN_MODULES = {module for module, _ in _TEXTUAL}
CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType)


def snapshot(value: object, limits: Limits = VALUES) -> Any:
    """A copy made of dict, list, str, int, float, bool and None. What is cut or cannot be copied is marked `<...>`."""
    if limits is POSITIONAL and (type(value) is tuple or type(value) is list) and len(value) <= VALUES.items:
        try:
            if (copied := _copy_flat(value)) is not None:
                return copied
        except Exception:  # as from a date's time zone. The copier marks that item
            pass
    return _Copier(limits).copy(value, limits.depth)


def _copy_flat(row: Any) -> list[Any] | None:
    """Copy a row that holds only short and simple values, as most rows and parameters of a query do."""
    copied = []
    for item in row:
        kind = type(item)
        if kind is int or kind is float:
            if not -(2**63) <= item < 2**64:  # nor is NaN
                return None
        elif item is not None and kind is not bool:
            if kind is not str:
                known = _textual_classes.get(id(kind))
                if known is None:
                    return None
                item = known[1](item)
            if len(item) > 256:
                return None
            if not item.isascii():
                item = plain_text(item)
        copied.append(item)
    return copied


def cut_text(start: str, size: str) -> str:
    """Mark `start` as the beginning of something of a given size.

    Redaction comes later and might not know half a secret, so the value that the cut went through is dropped.
    """
    split = _SPLIT_VALUE.match(start[:-1100:-1])
    return f"{start[: len(start) - (split.end() if split else 0)]}<cut: {size} in all>"


def plain_text(text: str, limit: int = VALUES.text) -> str:
    """Text within a limit that can be written as UTF-8."""
    if len(text) > limit:
        text = cut_text(text[:limit], f"{len(text)} characters")
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


class _Copier:
    __slots__ = ("_inside", "_left", "_limits")

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._left = limits.total
        self._inside: set[int] = set()

    def copy(self, value: Any, depth: int) -> Any:
        kind = type(value)
        self._left -= 8
        if kind is str:
            text = plain_text(value, self._limits.text)
            self._left -= len(text)
            return text
        if value is None or kind is bool:
            return value
        if kind is int:
            if -(2**63) <= value < 2**64:
                return value
            return str(value) if value.bit_length() < 2000 else f"<integer of {value.bit_length()} bits>"
        if kind is float:
            return value if value - value == 0 else f"<{value}>"
        if kind is bytes:
            return self._bytes(memoryview(value))
        if id(value) in self._inside:
            return "<cycle>"
        self._inside.add(id(value))
        try:
            return self._copy_other(value, kind, depth)
        except Exception:  # such as a dictionary that another thread is changing
            return f"<unreadable {kind.__name__}>"
        finally:
            self._inside.discard(id(value))

    def _copy_other(self, value: Any, kind: type, depth: int) -> Any:
        """Read a value through the methods of its built-in base class, which a subclass cannot override."""
        if kind is dict:
            # The request's own event has what matters of these, and some servers put the whole environment in.
            if "wsgi.version" in value or ("asgi" in value and "headers" in value):
                return "<request>"
            return self._mapping(dict.items(value), len(value), depth)
        if kind is list or kind is tuple:
            return self._sequence(value, len(value), depth)
        if method := _TEXTUAL.get((kind.__module__, kind.__name__)):
            _textual_classes[id(kind)] = kind, getattr(kind, method)
            return self.copy(getattr(kind, method)(value), depth)
        bases: Any = kind.__mro__
        if any(base.__name__ == "Enum" and base.__module__ == "enum" for base in bases):
            return self.copy(stored_attributes(value)["_value_"], depth)
        for base in bases:
            name = (base.__module__, base.__name__)
            if base is dict:
                return self._mapping(dict.items(value), dict.__len__(value), depth)
            if base is tuple and self._limits is not POSITIONAL and (names := _field_names(bases)):
                return self._mapping(zip(names, tuple.__iter__(value)), len(names), depth)  # redaction goes by names
            if name in _SEQUENCES:
                return self._sequence(base.__iter__(value), base.__len__(value), depth)
            if name in _TEXTUAL:
                return self.copy(getattr(base, _TEXTUAL[name])(value), depth)
            if base is str:
                return self.copy(str.__str__(value), depth)
            if base is int or base is float:
                return self.copy(base.__pos__(value), depth)
            if base is bytes or base is bytearray or base is memoryview:
                return self._bytes(memoryview(value))
            if name == ("sqlite3", "Row"):
                return self._mapping(zip(base.keys(value), base.__iter__(value)), base.__len__(value), depth)
        if issubclass(kind, CODE) or depth <= 0:
            return f"<{kind.__name__}>"
        fields = {name: item for name, item in stored_attributes(value).items() if not name.startswith("_")}
        fields = mask_hidden_fields(kind, fields)
        if issubclass(kind, BaseException):
            fields["args"] = BaseException.__dict__["args"].__get__(value)
        elif self._limits is not LOGGED and _is_machinery(kind, fields):
            fields = {}
        if not fields:
            return f"<{kind.__name__}>"
        return {"__type__": kind.__name__, **self._mapping(fields.items(), len(fields), depth)}

    def _bytes(self, view: memoryview) -> str:
        with view:
            if view.nbytes <= self._limits.text:
                text = view.tobytes().decode("utf-8", "replace")
                if "\ufffd" not in text and "\0" not in text:
                    return f"<{view.nbytes} bytes> {self.copy(text, 0)}"
            return f"<{view.nbytes} bytes>"

    def _mapping(self, items: Any, size: int, depth: int) -> Any:
        if depth <= 0 and size:
            return f"<cut: {size} keys>"
        copied: dict[str, Any] = {}
        for key, item in list(islice(items, self._limits.items)):
            if self._left < 0:
                break
            name = str(self.copy(key, 1))
            copied[f"{name} ({len(copied)})" if name in copied else name] = self.copy(item, depth - 1)
        if len(copied) < size:
            copied["<cut>"] = f"{size} keys in all"
        return copied

    def _sequence(self, items: Any, size: int, depth: int) -> Any:
        if depth <= 0 and size:
            return f"<cut: {size} items>"
        copied = []
        for item in list(islice(items, self._limits.items)):
            if self._left < 0:
                break
            copied.append(self.copy(item, depth - 1))
        if len(copied) < size:
            copied.append(f"<cut: {size} items in all>")
        return copied


def _field_names(bases: tuple[type, ...]) -> tuple[str, ...]:
    """The fields of a named tuple's class, or nothing."""
    names = next((base.__dict__["_fields"] for base in bases if "_fields" in base.__dict__), ())
    return names if type(names) is tuple else ()


def _is_machinery(kind: type, fields: dict[str, Any]) -> bool:
    """Whether an object is a library's and more than plain data, as a session, a client or a request is."""
    return is_installed(kind) and any(
        type(item).__module__ not in _PLAIN_MODULES or issubclass(type(item), CODE) for item in fields.values()
    )


def is_installed(kind: type) -> bool:
    """Whether a class comes from an installed library."""
    module = real.modules.get(kind.__module__)
    file = vars(module).get("__file__") if type(module) is types.ModuleType else None
    return type(file) is str and "-packages" in file


def is_copied_by_fields(kind: type) -> bool:
    """Whether the snapshot of an instance holds its public fields and nothing else."""
    names = {(base.__module__, base.__name__) for base in kind.__mro__}
    return not issubclass(kind, _COPIED_BY_VALUE) and names.isdisjoint({*_SEQUENCES, *_TEXTUAL, *_OTHER_VALUES})


def stored_attributes(value: object) -> dict[str, Any]:
    """What an object stores in its `__dict__` and slots, through the interpreter's own descriptors only."""
    found: dict[str, Any] = {}
    for base in type(value).__mro__:
        members = base.__dict__
        if type(members.get("__dict__")) is types.GetSetDescriptorType:
            stored = members["__dict__"].__get__(value)  # that of a class is a read-only view
            items = stored.items() if type(stored) is types.MappingProxyType else dict.items(stored)
            found.update((name, item) for name, item in items if type(name) is str)
        if "__slots__" in members:
            for name, member in members.items():
                if type(member) is types.MemberDescriptorType:
                    try:  # noqa: SIM105 - an empty slot
                        found[name] = member.__get__(value)
                    except AttributeError:
                        pass
    return found
