"""A project's ledger. Writers only note their changes in `unsealed`, and each sealing chains those into a segment."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from psycopg import Connection

from crumbs_core.model.lines import Line, parse_lines
from crumbs_core.storage.ledgers import LedgerEntry, Retirement, retired_head, seal_entries
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.encoding import Damaged, compress, decompress

Query = Callable[[str, Sequence[Any]], Iterable[tuple[Any, ...]]]

_LOCK = int.from_bytes(b"crum")
_RECORDS_PER_SEGMENT = 2000
_SEGMENTS_AT_ONCE = 100
_RETIRED_AT_ONCE = 64 * 2**20
_TAKE_UNSEALED = """
DELETE FROM crumbs.unsealed WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM crumbs.unsealed WHERE project = %(project)s ORDER BY id LIMIT %(limit)s
)) RETURNING id, op, bundle, events, head
"""


class PostgresLedger:
    """Reads the segments, some at a time."""

    def __init__(self, query: Query, project: int) -> None:
        self._query = query
        self._project = project
        self._fetched: dict[int, bytes] = {}

    def sizes(self) -> dict[int, int]:
        """Return the bytes that each segment takes, in order."""
        query = "SELECT number, length(lines) FROM crumbs.ledger WHERE project = %s ORDER BY number"
        return dict(self._query(query, (self._project,)))

    def segments(self) -> list[int]:
        return list(self.sizes())

    def content(self, segment: int) -> bytes:
        """A segment that cannot be unpacked reads as one damaged line."""
        if segment not in self._fetched:
            query = "SELECT number, lines FROM crumbs.ledger WHERE project = %s AND number >= %s ORDER BY 1 LIMIT %s"
            self._fetched = dict(self._query(query, (self._project, segment, _SEGMENTS_AT_ONCE)))
        try:
            return decompress(self._fetched[segment]) if segment in self._fetched else b""
        except Damaged:
            return b"damaged\n"

    def lines(self, segment: int) -> Iterator[Line]:
        return parse_lines(io.BytesIO(self.content(segment)))

    def lines_after(self, segment: int) -> Iterator[Line]:
        return (line for number in self.segments() if number > segment for line in self.lines(number))

    def head_before(self, segment: int) -> str | None:
        return retired_head(segment - 1, map(self.content, self.segments()))

    def place(self, segment: int) -> str:
        return f"ledger segment {segment}"

    def unsealed(self) -> list[LedgerEntry]:
        query = "SELECT op, bundle, events, head FROM crumbs.unsealed WHERE project = %s ORDER BY id"
        return list(map(LedgerEntry._make, self._query(query, (self._project,))))


def lock_ledger(connection: Connection[Any], project: int, *, wait: bool = True) -> bool:
    """Keep out others who seal or remove, until the transaction ends. No append needs this lock."""
    function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
    [(taken,)] = connection.execute(f"SELECT {function}(%s::integer, %s::integer)", (_LOCK, project))
    return wait or bool(taken)


def seal(database: Database, project: int, *, wait: bool = True) -> None:
    """Chain all that was committed before. Without `wait`, leave it to another who is at it."""
    while True:
        with database.connection() as connection:
            if not lock_ledger(connection, project, wait=wait):
                return
            rows = connection.execute(_TAKE_UNSEALED, {"project": project, "limit": _RECORDS_PER_SEGMENT}).fetchall()
            _append(connection, project, _condensed([LedgerEntry(*row[1:]) for row in sorted(rows)]))
        if len(rows) < _RECORDS_PER_SEGMENT:
            return


def retire_segments(database: Database, project: int, max_bytes: int) -> None:
    """If the ledger takes more than `max_bytes`, retire its oldest segments until it takes half of that."""
    seal(database, project)
    ledger = PostgresLedger(database.rows, project)
    sizes = ledger.sizes()
    total, old = sum(sizes.values()), []
    excess = min(total - max_bytes // 2, _RETIRED_AT_ONCE) if total > max_bytes else 0
    for number in list(sizes)[:-1]:
        if excess > 0:
            old.append(number)
            excess -= sizes[number]
    if not (retirement := Retirement.of(ledger, old)):
        return
    retirement.drop_superseded(ledger.lines_after(old[-1]))
    with database.connection() as connection:
        lock_ledger(connection, project)
        ledger = PostgresLedger(connection.execute, project)
        retirement.drop_superseded(ledger.lines_after(max(sizes)))
        for entry in ledger.unsealed():
            retirement.latest.pop(entry.bundle, None)
        if ledger.segments()[0] != old[0] or (kept := retirement.kept()) is None:
            return
        entries = [*kept, retirement.retirements[-1]]
        for start in range(0, len(entries), _RECORDS_PER_SEGMENT):
            _append(connection, project, entries[start : start + _RECORDS_PER_SEGMENT])
        connection.execute("DELETE FROM crumbs.ledger WHERE project = %s AND number <= %s", (project, old[-1]))
        pruned = [entry.bundle for entry in retirement.latest.values() if entry.op == "prune"]
        query = "DELETE FROM crumbs.removed WHERE project = %s AND op = 'prune' AND bundle = ANY(%b::text[])"
        connection.execute(query, (project, pruned))


def _condensed(entries: list[LedgerEntry]) -> list[LedgerEntry]:
    """Of a row of appends to one bundle the last is enough, since its hash covers the lines before it."""
    kept = []
    next_op: dict[str, str] = {}
    for entry in reversed(entries):
        if (entry.op, next_op.get(entry.bundle)) != ("append", "append"):
            kept.append(entry)
        next_op[entry.bundle] = entry.op
    return kept[::-1]


def _append(connection: Connection[Any], project: int, entries: list[LedgerEntry]) -> None:
    if entries:
        query = "SELECT number, head FROM crumbs.ledger WHERE project = %s ORDER BY number DESC LIMIT 1"
        number, head = connection.execute(query, (project,)).fetchone() or (0, "")
        lines, head = seal_entries(entries, head)
        insert = "INSERT INTO crumbs.ledger(project, number, lines, head) VALUES (%s, %s, %b, %s)"
        connection.execute(insert, (project, number + 1, compress(lines), head))
