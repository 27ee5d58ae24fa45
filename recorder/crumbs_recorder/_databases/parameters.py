"""Carries a statement's parameters over to the recorder's own reads, which repeat parts of that statement."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages
from crumbs_recorder._shared.sql_tokens import parse, walk

PARAMETER_MARK = "\0"
"""Stands on both sides of a parameter's number. No statement can hold it."""

_PLAIN_MODULES = ("datetime", "decimal", "uuid", "ipaddress", "asyncpg", "psycopg", "psycopg2")
_PERCENT = re.compile(r"%(?:\(([^)]*)\))?(.)", re.DOTALL)
_NUMBERED = re.compile(r"\$\d+")


class Read(NamedTuple):
    """A SELECT, with marked parameters that index `values`."""

    sql: str
    values: Sequence[Any] = ()

    def with_percents(self) -> tuple[str, list[Any]]:
        """The SQL and its parameters, with `%s` placeholders."""
        parts = self.sql.replace("%", "%%").split(PARAMETER_MARK)
        return "%s".join(parts[::2]), [self.values[int(number)] for number in parts[1::2]]

    def with_dollars(self) -> tuple[str, list[Any]]:
        """The SQL and its parameters, with `$1` placeholders for asyncpg."""
        parts = self.sql.split(PARAMETER_MARK)
        rest = "".join(f"${place}{text}" for place, text in enumerate(parts[2::2], 1))
        return parts[0] + rest, [self.values[int(number)] for number in parts[1::2]]


def marked(place: int) -> str:
    """Return the mark of a parameter."""
    return f"{PARAMETER_MARK}{place}{PARAMETER_MARK}"


@functools.lru_cache(maxsize=256)
def mark_parameters(statement: str, style: str) -> tuple[str, list[Any]]:
    """A statement with marks for its placeholders, and for each mark the index or name of its value.

    `style` is how the placeholders begin, "%" or "$"; it is empty if there are none.
    """
    keys: list[Any] = []

    def mark(key: Any) -> str:
        keys.append(key)
        return marked(len(keys) - 1)

    if style == "%":
        return _PERCENT.sub(lambda match: "%" if match[2] == "%" else mark(match[1] or len(keys)), statement), keys
    if not style:
        return statement, keys
    text, end = "", 0
    for token in walk(parse(statement)):
        if _NUMBERED.fullmatch(token.text):
            text, end = text + statement[end : token.start] + mark(int(token.text[1:]) - 1), token.end
    return text + statement[end:], keys


def flatten(sets: Sequence[Any], keys: list[Any]) -> tuple[list[Any], list[int]]:
    """Return the marked values of the first parameter sets in one list, and the place in it of each set."""
    followed = sets[:MAX_IMAGES]
    if keys and not all(isinstance(values, (list, tuple, dict)) for values in followed):
        raise NoImages("the parameters are in a container of the application's own")
    try:
        parameters = [values[key] for values in followed for key in keys]
    except (LookupError, TypeError):
        raise NoImages("the parameters do not fit the statement") from None
    return parameters, [number * len(keys) for number in range(len(followed))]


def any_of(conditions: Sequence[str]) -> str:
    """Join conditions with OR."""
    return "({})".format(" OR ".join(f"({condition})" for condition in conditions) or "false")


def shift(sql: str, by: int) -> str:
    """Renumber marks, for a later parameter set of an `executemany`."""
    parts = sql.split(PARAMETER_MARK)
    parts[1::2] = [str(int(number) + by) for number in parts[1::2]]
    return PARAMETER_MARK.join(parts)


def can_resend(sql: str, values: Sequence[Any]) -> bool:
    """Tell whether the driver can convert the marked values once more without running the application's adapters."""
    return all(_is_plain(values[int(number)]) for number in sql.split(PARAMETER_MARK)[1::2])


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if kind in (list, tuple):
        return all(map(_is_plain, value))
    if value is None or issubclass(kind, (str, int, float, bytes, bytearray, memoryview, Enum)):
        return True
    modules = [base.__module__ for base in kind.__mro__]
    return any(module.partition(".")[0] in _PLAIN_MODULES and "json" not in module for module in modules)
