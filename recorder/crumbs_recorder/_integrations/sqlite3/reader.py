"""The recorder's own statements on the application's connection. They write nothing, and no callback sees them."""

from __future__ import annotations

from _sqlite3 import Cursor, OperationalError, ProgrammingError
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._shared import real

_serial_numbers = count()


class Instruction(NamedTuple):
    """A row of EXPLAIN."""

    address: int
    opcode: str
    p1: int
    p2: int
    p3: int
    p4: Any


class ConnectionCallbacks:
    """What the application has registered on one connection."""

    def __init__(self) -> None:
        self.functions: set[str] = set()
        self.collations: set[str] = set()
        self.extensions = False
        self.authorizer = False
        self.progress_handler = False
        self.reading_thread: int | None = None

    @property
    def why_no_reads(self) -> str | None:
        """Why the recorder must not run any statement, if a callback would have to see it."""
        if self.authorizer:
            return "the connection has an authorizer"
        return "the connection has a progress handler" if self.progress_handler else None

    def filter_trace(self, callback: Callable[[str], Any]) -> Callable[[str], Any]:
        """Return a trace callback that passes on only the application's statements."""

        def trace(statement: str) -> None:
            if self.reading_thread != real.thread.get_ident():
                callback(statement)

        return trace


class HiddenReader:
    """A context in which to read. Inside it the connection does not wait for locks. Its methods raise SQLite's errors.

    Entering raises `NoImages` if the application has a callback from which reads cannot be hidden.
    """

    def __init__(self, connection: Any, callbacks: ConnectionCallbacks) -> None:
        self.connection = connection
        self.callbacks = callbacks
        self.timeout = 0
        """The application's busy timeout in milliseconds, which is in force again after the context."""

    def __enter__(self) -> HiddenReader:
        if self.callbacks.why_no_reads:
            raise NoImages(self.callbacks.why_no_reads)
        self.timeout = self.value("PRAGMA busy_timeout")
        try:
            self.wait_for_locks(False)
        except BaseException:  # an interrupt is raised after the timeout has been set
            self.wait_for_locks(True)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.wait_for_locks(True)

    def wait_for_locks(self, enabled: bool) -> None:
        """Put the application's busy timeout in force, or none."""
        if self.timeout:
            self.set_timeout(self.timeout if enabled else 0)

    def set_timeout(self, milliseconds: int) -> None:
        """Set the busy timeout. SQLite looks for an interrupt at each space, so the statement has none."""
        self.rows(f'PRAGMA"busy_timeout"={milliseconds};')

    def rows(self, sql: str, parameters: Any = (), limit: int | None = None) -> list[Any]:
        """Run a statement, bypassing the application's trace callback, row factory and text factory."""
        self.callbacks.reading_thread = real.thread.get_ident()
        try:
            if self.connection.text_factory is str:
                try:
                    return self._fetch(sql, parameters, limit)
                except OperationalError as error:
                    if "decode" not in str(error):
                        raise
            return self._fetch_any_text(sql, parameters, limit)
        finally:
            self.callbacks.reading_thread = None

    def value(self, sql: str) -> Any:
        """Run a statement that returns one value."""
        return self.rows(sql)[0][0]

    def explain(self, sql: str, parameters: Any = ()) -> list[Instruction]:
        """Compile a read without running it, which takes no lock."""
        # SQLite does not compile a cached EXPLAIN again when the schema changes, so each gets a text of its own.
        rows = self.rows(f"EXPLAIN /* {next(_serial_numbers)} */ {sql}", parameters)
        return [Instruction._make(row[:6]) for row in rows]

    def compile(self, sql: str, parameter_count: int) -> None:
        """Raise if a write cannot be compiled. Even its EXPLAIN would reset `changes()`, so that never starts."""
        with suppress(ProgrammingError):  # the driver finds the extra parameter after it has compiled the statement
            self.explain(sql, [None] * (parameter_count + 1))

    def pragma_without_lock(self, pragma: str) -> list[list[Any]]:
        """Return the rows of a pragma about the schema. They are constants of its program, so it need not run."""
        registers: dict[int, Any] = {}
        rows = []
        for _, opcode, p1, p2, _, p4 in self.explain(f"PRAGMA {pragma}"):
            if opcode == "ResultRow":
                rows.append([registers.get(register) for register in range(p1, p1 + p2)])
            elif opcode in ("Integer", "String8", "Null"):
                registers[p2] = p1 if opcode == "Integer" else p4
        return rows

    def _fetch(self, sql: str, parameters: Any, limit: int | None) -> list[Any]:
        cursor = Cursor(self.connection)
        try:
            cursor.execute(sql, parameters)
            return cursor.fetchall() if limit is None else cursor.fetchmany(limit)
        finally:
            cursor.close()

    def _fetch_any_text(self, sql: str, parameters: Any, limit: int | None) -> list[Any]:
        theirs, reading_thread = self.connection.text_factory, real.thread.get_ident()

        def decode(text: bytes) -> Any:
            if real.thread.get_ident() == reading_thread:
                return text.decode("utf-8", "backslashreplace")
            return text.decode() if theirs is str else theirs(text)

        self.connection.text_factory = decode
        try:
            return self._fetch(sql, parameters, limit)
        finally:
            if self.connection.text_factory is decode:
                self.connection.text_factory = theirs
