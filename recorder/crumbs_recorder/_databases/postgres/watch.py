"""The rules that decide whether a changed row was changed by this statement, for all kinds of write.

Other writers may get in between a statement and the reads on either side of it. Where no other transaction ended
meanwhile, what changed is the statement's doing. Otherwise a row must hold what the statement wrote to it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from crumbs_recorder._databases.parameters import can_resend, shift
from crumbs_recorder._databases.postgres.catalog import PgTable
from crumbs_recorder._databases.postgres.reads import Reading
from crumbs_recorder._databases.postgres.rows import PgRow, RowReader
from crumbs_recorder._databases.postgres.snapshots import WRITTEN_HERE
from crumbs_recorder._databases.postgres.writes import Expression, PgWrite
from crumbs_recorder._databases.queries import AMBIGUOUS, MAX_IMAGES, NoImages, Query
from crumbs_recorder._shared.sql import quote_name

_COMPARED_CHARACTERS = 1000

Pairs = list[tuple["PgRow | None", "PgRow | None"]]


class WriteResult(NamedTuple):
    """What a write that succeeded gave."""

    row_count: int | None
    returned: list[dict[str, Any]]
    """The first rows of RETURNING."""
    commits: int
    """How many transactions it committed, which is none within an open one."""


class PgWatch:
    """One write. Its methods raise `NoImages`.

    `shifts` has the place of each parameter set among the parameters, and is None if they come from an iterator.
    `functions` is what `mutable_functions` returns.
    """

    def __init__(
        self, write: PgWrite, table: PgTable, rows: RowReader, shifts: list[int] | None, functions: Mapping[str, bool]
    ) -> None:
        self.expected: int | None = None
        """The number of rows, where the statement tells."""
        self._write, self._table, self._rows, self._shifts, self._functions = write, table, rows, shifts, functions

    def prepare(self, in_transaction: bool) -> Reading[None]:
        """Read what will be gone after the write."""
        raise NotImplementedError

    def find(self, result: WriteResult) -> Reading[Pairs]:
        """Read the rows of the write, which has succeeded."""
        raise NotImplementedError

    def record(self, query: Query, result: WriteResult, pairs: Pairs) -> None:
        """Record the rows that were found, and why any are missing."""
        count, rows = result.row_count, self._rows
        if count is not None and len(pairs) > count:
            raise NoImages(AMBIGUOUS)
        for before, after in pairs:
            query.add_image(self._table.name, self._table.key, rows.values(before), rows.values(after))
        alone = self._was_alone(result)
        if not alone and any(before and before.contested for before, _ in pairs):
            query.data["no_images"] = "another transaction was changing these rows, so `before` may be out of date"
        elif not alone and any(before for before, _ in pairs):
            query.data["no_images"] = "other transactions ended meanwhile, so `before` may be out of date"
        if len(pairs) == MAX_IMAGES and count != MAX_IMAGES:
            query.data["no_images"] = f"only {MAX_IMAGES} of the rows are kept"
        elif count is not None and len(pairs) < count:
            query.data["no_images"] = f"{count - len(pairs)} of the rows were not found"
        elif count is None and len(self._shifts or ()) == MAX_IMAGES:
            query.data["no_images"] = f"only the first {MAX_IMAGES} parameter sets are followed"
        elif count is None and alone:
            query.data["row_count"] = len(pairs)
        elif count is None:
            query.data.setdefault("no_images", "other transactions ended meanwhile, so rows may be missing")

    def _was_alone(self, result: WriteResult) -> bool:
        """Tell whether no other transaction has ended between the first read and the second."""
        snapshots = self._rows.snapshots
        return len(snapshots) < 2 or snapshots[1].ended_since(snapshots[0]) <= result.commits

    def _is_new(self, result: WriteResult) -> str:
        """Return the condition that the statement may have written a row."""
        return self._rows.snapshots[0].written_later() if result.commits else WRITTEN_HERE

    def _is_volatile(self, expression: Expression) -> bool:
        return any(self._functions.get(name) for name in expression.calls)

    def _can_resend(self, sql: str) -> bool:
        return all(can_resend(shift(sql, by), self._rows.parameters) for by in self._shifts or ())

    def _is_repeatable(self, value: Expression) -> bool:
        """Tell whether an expression gives the same value when the recorder evaluates it."""
        mutable = value.has_query or any(name in self._functions for name in value.calls)
        return not mutable and value.sql.upper() != "DEFAULT" and self._can_resend(value.sql)

    def _holds(self, alias: str, values: Mapping[str, str]) -> str:
        """Return the condition that a row has these values, as its columns would store them."""
        tests = [
            f"left({alias}.{quote_name(name)}::text, {_COMPARED_CHARACTERS}) IS NOT DISTINCT FROM"
            f" left(CAST(({sql}) AS {self._table.columns[name].exact_type})::text, {_COMPARED_CHARACTERS})"
            for name, sql in values.items()
        ]
        return " AND ".join(tests) or "true"

    def _returned_keys(self, result: WriteResult) -> list[list[str]]:
        key = self._table.key
        if not (key and result.returned and set(key) <= set(result.returned[0]) and self._returns_key()):
            return []
        return [[str(row[column]) for column in key] for row in result.returned]

    def _returns_key(self) -> bool:
        key, returning = self._table.key, self._write.returning
        return bool(key) and ("*" in returning or set(key) <= set(returning))


def equal(columns: list[str], values: list[str]) -> str:
    """Return the condition that columns have values, which are SQL."""
    return " AND ".join(f"{quote_name(column)} = ({value})" for column, value in zip(columns, values))


def changed(before: Sequence[PgRow | None], after: Sequence[PgRow | None]) -> Pairs:
    """Pair up the rows that have a new version, each once."""
    pairs = [(old, new) for old, new in zip(before, after) if new and not (old and old.version == new.version)]
    return list({new.version: (old, new) for old, new in pairs}.values())
