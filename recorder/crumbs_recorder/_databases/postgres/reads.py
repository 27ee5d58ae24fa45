"""The recorder's own reads, each inside a read-only savepoint or transaction that is rolled back."""

from __future__ import annotations

import functools
import re
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import closing, suppress
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.sql_tokens import parse, walk

T = TypeVar("T")

PARAMETER_MARK = "\0"
"""Stands on both sides of a parameter's number. No statement can hold it."""

_LIMITS = (
    "SET LOCAL transaction_read_only = on; SET LOCAL lock_timeout = 50; SET LOCAL statement_timeout = 500;"
    " SET LOCAL client_min_messages = error"
)
_PLAIN_MODULES = ("datetime", "decimal", "uuid", "ipaddress", "asyncpg", "psycopg", "psycopg2")
_PERCENT = re.compile(r"%(?:\(([^)]*)\))?(.)", re.DOTALL)
_NUMBERED = re.compile(r"\$\d+")


class Read(NamedTuple):
    """A SELECT of one text, with marked parameters that index `values`."""

    sql: str
    values: Sequence[Any] = ()

    def with_percents(self) -> tuple[str, list[Any]]:
        """The SQL and its parameters, with `%s` placeholders for psycopg."""
        parts = self.sql.replace("%", "%%").split(PARAMETER_MARK)
        return "%s".join(parts[::2]), [self.values[int(number)] for number in parts[1::2]]

    def with_dollars(self) -> tuple[str, list[Any]]:
        """The SQL and its parameters, with `$1` placeholders for asyncpg."""
        parts = self.sql.split(PARAMETER_MARK)
        rest = "".join(f"${place}{text}" for place, text in enumerate(parts[2::2], 1))
        return parts[0] + rest, [self.values[int(number)] for number in parts[1::2]]


Reading = Generator[Read, Any, T]


def fence(in_transaction: bool) -> tuple[str, str]:
    """The SQL to run before and after a read, so that the read writes nothing, keeps no lock, and may safely fail.

    The first must be sent by itself: a syntax error would stop the whole message, the savepoint included.
    """
    if in_transaction:
        return f"SAVEPOINT _crumbs; {_LIMITS}", "ROLLBACK TO _crumbs; RELEASE _crumbs"
    return f"BEGIN ISOLATION LEVEL READ COMMITTED; {_LIMITS}", "ROLLBACK"


def drive(reading: Reading[None], run: Callable[[Read], Any]) -> None:
    """Run the reads that a generator asks for."""
    with guarded, closing(reading), suppress(StopIteration):
        read = next(reading)
        while True:
            try:
                answer = run(read)
            except Exception as error:
                read = reading.throw(_unreadable(error))
            else:
                read = reading.send(answer)


async def drive_async(reading: Reading[None], run: Callable[[Read], Awaitable[Any]]) -> None:
    """As `drive`."""
    with guarded, closing(reading), suppress(StopIteration):
        read = next(reading)
        while True:
            try:
                answer = await run(read)
            except Exception as error:
                read = reading.throw(_unreadable(error))
            else:
                read = reading.send(answer)


def drive_without_reads(reading: Reading[None]) -> None:
    """Run a generator where the connection must not be used. It gets only what is remembered."""
    with guarded, closing(reading), suppress(StopIteration):
        next(reading)
        while True:
            reading.throw(NoImages("the connection is busy"))


def literal(text: str) -> str:
    """A string as SQL."""
    return "E'{}'".format(text.replace("\\", "\\\\").replace("'", "''").replace(PARAMETER_MARK, ""))


@functools.lru_cache(maxsize=256)
def mark_parameters(statement: str, style: str) -> tuple[str, list[Any]]:
    """A statement with marks for its placeholders, and for each mark the index or name of its value.

    `style` is how the placeholders begin, "%" or "$"; it is empty if there are none.
    """
    keys: list[Any] = []

    def mark(key: Any) -> str:
        keys.append(key)
        return f"{PARAMETER_MARK}{len(keys) - 1}{PARAMETER_MARK}"

    if style == "%":
        return _PERCENT.sub(lambda match: "%" if match[2] == "%" else mark(match[1] or len(keys)), statement), keys
    if not style:
        return statement, keys
    text, end = "", 0
    for token in walk(parse(statement)):
        if _NUMBERED.fullmatch(token.text):
            text, end = text + statement[end : token.start] + mark(int(token.text[1:]) - 1), token.end
    return text + statement[end:], keys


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


def _unreadable(error: Exception) -> NoImages:
    return NoImages(f"the rows could not be read ({type(error).__name__})")
