"""Chooses how to watch a write, and records the rows that were found. The statement itself is never changed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from crumbs_recorder._databases.mysql.catalog import MySqlTable
from crumbs_recorder._databases.mysql.inserts import InsertWatch
from crumbs_recorder._databases.mysql.readers import Reader
from crumbs_recorder._databases.mysql.rows import RowReader
from crumbs_recorder._databases.mysql.watch import ChangeWatch, Effect, TableWatch, Watch
from crumbs_recorder._databases.mysql.writes import parse_write
from crumbs_recorder._databases.parameters import flatten, mark_parameters
from crumbs_recorder._databases.queries import MAX_IMAGES, NoImages, Query

LONGEST_STATEMENT = 100_000


def choose_watch(reader: Reader, table: MySqlTable, statement: str, sets: Sequence[Any] | None) -> Watch:
    """Make the watch for a write. `sets` has its parameters, and is None if they come from an iterator."""
    if len(statement) > LONGEST_STATEMENT:
        raise NoImages("the statement is too long")
    marked, keys = mark_parameters(statement, "" if sets and sets[0] is None else "%")
    write = parse_write(marked)
    parameters, shifts = flatten(sets or (), keys)
    parts = write, table, RowReader(reader, table, write.alias, parameters), shifts
    if not shifts:
        return TableWatch(*parts)
    if write.operation in ("INSERT", "REPLACE"):
        insert = InsertWatch(*parts)
        return insert if insert.can_find_rows() else TableWatch(*parts)
    change = ChangeWatch(*parts)
    keeps_key = table.key and not any(column.lower() in write.assignments for column in table.key)
    clauses = [clause for clause in (write.where, write.limit) if clause]
    is_repeatable = all(clause.is_harmless and change.can_resend(clause.sql) for clause in clauses)
    return change if keeps_key and is_repeatable and not (write.limit and len(shifts) > 1) else TableWatch(*parts)


def record_images(query: Query, watch: Watch, effect: Effect) -> None:
    """Record the rows of a write that has succeeded, and why any are missing. Raises `NoImages`."""
    pairs = watch.find(effect)[:MAX_IMAGES] if effect.matched else []
    for before, after in pairs:
        query.add_image(query.data["table"], watch.table.key, watch.rows.image(before), watch.rows.image(after))
    del query.data["no_images"]
    if len(pairs) == MAX_IMAGES < effect.matched:
        query.data["no_images"] = f"only {MAX_IMAGES} of the rows are kept"
    elif len(watch.shifts) == MAX_IMAGES and len(pairs) < effect.matched:
        query.data["no_images"] = f"only the first {MAX_IMAGES} parameter sets are followed"
    elif watch.write.may_conflict:
        query.data["row_count"] = sum(bool(after) for _, after in pairs)
    elif watch.caveat:
        query.data["no_images"] = watch.caveat
