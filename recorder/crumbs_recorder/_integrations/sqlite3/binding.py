"""Parameters that call back once the driver has bound the last of them.

By then the driver has compiled the statement and begun its implicit transaction, and the next thing that it does is to
run the statement. That is the one moment at which the rows can be read with the locks that the write takes anyway.
"""

from __future__ import annotations

import re
from _sqlite3 import PrepareProtocol, Row, adapt, adapters
from collections.abc import Callable
from typing import Any

OnReady = Callable[[dict[str, Any]], None]
"""Is given the adapted values under the names that `number_placeholders` gives them."""

_PLAIN = frozenset((type(None), bool, int, float, str, bytes))
_PLACEHOLDER = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|\w[\w$]*|(\?\d*|[:@$][\w$]+)""", re.DOTALL
)


def number_placeholders(statement: str) -> tuple[str, int]:
    """Rename each placeholder to `:p` and the number that SQLite gives it. Also return the highest number."""
    named: dict[str, int] = {}
    highest = 0

    def rename(match: re.Match[str]) -> str:
        nonlocal highest
        placeholder = match[1]
        if not placeholder:
            return match[0]
        number = int(placeholder[1:] or highest + 1) if placeholder[0] == "?" else named.get(placeholder, highest + 1)
        named[placeholder] = number
        highest = max(highest, number)
        return f":p{number} "

    return _PLACEHOLDER.sub(rename, statement), highest


def with_ready_callback(parameters: Any, count: int, ready: OnReady) -> Any:
    """Return a stand-in for the parameters of a statement that takes `count` values, or None for an unknown type."""
    kind = type(parameters)
    if issubclass(kind, dict):
        return _Mapping(_Values(parameters, count, ready)) if count else _Sequence((), count, ready)
    return _Sequence(parameters, count, ready) if issubclass(kind, (tuple, list, Row)) else None


def as_is(value: Any) -> Any:
    """Return a parameter that binds this value without passing it through an adapter."""
    kind = type(value)
    return value if value is None or (kind in _PLAIN and (kind, PrepareProtocol) not in adapters) else _Adapted(value)


class _Adapted:
    def __init__(self, value: Any) -> None:
        self._value = value

    def __conform__(self, protocol: Any) -> Any:
        return self._value


class _Refused:
    """Raises an adapter's error where the driver does not mistake it for a missing parameter."""

    def __init__(self, error: LookupError) -> None:
        self._errors = [error]

    def __conform__(self, protocol: Any) -> Any:
        raise self._errors.pop()


class _Values:
    """Adapts each value as the driver asks for it, so that the application's adapters still run exactly once."""

    def __init__(self, given: Any, count: int, ready: OnReady) -> None:
        self._given, self._count, self._ready = given, count, ready
        self._adapted: dict[str, Any] = {}

    def __getitem__(self, key: Any) -> Any:
        value = self._given[key]
        if type(value) not in _PLAIN or (type(value), PrepareProtocol) in adapters:
            try:
                value = adapt(value, PrepareProtocol, value)
            except LookupError as error:
                return _Refused(error)
        parameter = as_is(value)
        if _can_be_bound(value):
            self._adapted[f"p{len(self._adapted) + 1}"] = parameter
            if len(self._adapted) == self._count:
                self._ready(self._adapted)
        return parameter


class _Sequence(_Values):
    def __len__(self) -> int:
        length = len(self._given)
        if length == self._count == 0:
            self._ready({})
        return length


class _Mapping(dict[str, Any]):
    def __init__(self, values: _Values) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        return self._values[name]


def _can_be_bound(value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, int):
        return -(2**63) <= int.__pos__(value) < 2**63
    try:
        if issubclass(kind, str):
            return str.isascii(value) or bool(str.encode(value))
    except UnicodeEncodeError:
        return False
    return value is None or issubclass(kind, (float, bytes, bytearray)) or (kind is memoryview and value.c_contiguous)
