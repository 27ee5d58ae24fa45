"""The recorder's own reads, each inside a read-only savepoint or transaction that is rolled back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from contextlib import closing, suppress
from typing import Any, TypeVar

from crumbs_recorder._databases.parameters import PARAMETER_MARK, Read
from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._patching.guard import guarded

T = TypeVar("T")

_LIMITS = (
    "SET LOCAL transaction_read_only = on; SET LOCAL lock_timeout = 50; SET LOCAL statement_timeout = 500;"
    " SET LOCAL client_min_messages = error"
)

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


def _unreadable(error: Exception) -> NoImages:
    return NoImages(f"the rows could not be read ({type(error).__name__})")
