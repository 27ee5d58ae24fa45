"""Rows before and after a write, from reads on either side of it. The statement itself is never changed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from crumbs_recorder._databases.parameters import flatten, mark_parameters
from crumbs_recorder._databases.postgres.catalog import describe_table, mutable_functions
from crumbs_recorder._databases.postgres.changes import ChangeWatch
from crumbs_recorder._databases.postgres.inserts import InsertWatch
from crumbs_recorder._databases.postgres.reads import Reading
from crumbs_recorder._databases.postgres.rows import RowReader
from crumbs_recorder._databases.postgres.sessions import NameScope
from crumbs_recorder._databases.postgres.watch import PgWatch
from crumbs_recorder._databases.postgres.writes import parse_write
from crumbs_recorder._databases.queries import NoImages

_LONGEST = 100_000


def choose_watch(scope: NameScope, statement: str, style: str, sets: Sequence[Any] | None) -> Reading[PgWatch]:
    """Make the watch for a write. `sets` has its parameters, and is None if they come from an iterator."""
    if len(statement) > _LONGEST:
        raise NoImages("the statement is too long")
    marked, keys = mark_parameters(statement, style)
    write = parse_write(marked)
    table = yield from describe_table(scope, write.table)
    if not table or not table.watchable:
        raise NoImages("the table cannot be watched")
    parameters, places = flatten(sets or (), keys)
    shifts = None if sets is None else places
    kind = InsertWatch if write.operation == "INSERT" else ChangeWatch
    watch = kind(
        write, table, RowReader(write, table, parameters), shifts, (yield from mutable_functions(scope.database))
    )
    if write.rows and sets is not None and write.conflict is None and not table.has_triggers:
        watch.expected = len(write.rows) * len(sets)
    return watch
