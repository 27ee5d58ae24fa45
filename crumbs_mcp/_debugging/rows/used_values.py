"""Decides whether another run's change touched a value that this run used."""

import re
from typing import Any

from crumbs_core.model.kinds import DbQuery, DbRow, Http, Log, Test
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.rows.history import RelevantWrite, meets_conditions
from crumbs_mcp._debugging.rows.lookups import names_one_row
from crumbs_mcp._debugging.rows.statements import conditions, parsed
from crumbs_mcp._runs.routine import Routine, routine_events
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, as_number, first_key, is_identifier, is_timestamp, last_key

_FEW_COLUMNS, _FEW_ROWS = 4, 3
_CODE = re.compile(r"[a-z\d_]+|[A-Z\d_]+|\S*[-/_]\S*")
_MAX_OUTPUT = 100_000


def is_used(run: Run, write: RelevantWrite) -> bool:
    """An ORM reads every column, so that a value was read does not show that it was used."""
    change, query = write.change, write.lookup.query
    # What another test's fixtures leave behind may be what this run met.
    if change.event in run.members or routine_events(change.run).get(change.event) not in (None, Routine.FIXTURES):
        return False
    if isinstance(change.run.operation, Test) and not change.took_effect:  # a test undid its own writes
        return False
    if isinstance(missed := change.event, DbQuery) and not missed.failed and not names_one_row(missed):
        did_nothing = not any(is_write(other) and other.row_count for other in change.run.queries)
        return did_nothing and bool(write.lookup.where) and bool(conditions(missed))
    if not (change.took_effect and change.before and change.after):
        is_unread = change.took_effect and not change.before and not _may_have_read(write)
        return query not in routine_events(run) and (write.is_latest or not change.after) and not is_unread
    statement = parsed(query)
    values = {path: pair for path, pair in change.values.items() if _is_selected(statement.mentioned, path)}
    return any(
        _uses_value(run, write, path, new)
        for path, (old, new) in values.items()
        if _is_total(path, old, new) or not _was_replaced(write, path, new)
    )


def _may_have_read(write: RelevantWrite) -> bool:
    """Whether a query found a new row, counted it, or looked for it in vain."""
    query, key = write.lookup.query, write.change.key
    rows = DbQuery.rows.of(query)
    if not rows:
        return bool(write.lookup.where)
    if not meets_conditions(write, write.change.after):
        return False
    if write.lookup.table != query.table.lower() or not key or not key.keys() <= rows[0].keys():
        return True
    return any(key.items() <= row.items() for row in rows) or len(rows) < (DbQuery.row_count.of(query) or 0)


def _is_selected(mentioned: set[str] | None, path: str) -> bool:
    return mentioned is None or first_key(path).lower() in mentioned


def _is_total(path: str, old: Any, new: Any) -> bool:
    """Whether a later value may have been computed from this one."""
    numbers = {as_number(old), as_number(new)}
    return None not in numbers and numbers != {0, 1} and not is_identifier(path)


def _was_replaced(write: RelevantWrite, path: str, value: Any) -> bool:
    read = (write.lookup.row or {}).get(path)
    return not write.is_latest or (type(value) is int and isinstance(read, int) and read != value)


def _uses_value(run: Run, write: RelevantWrite, path: str, value: Any) -> bool:
    query = write.lookup.query
    rows = DbQuery.rows.of(query)
    if first_key(path).lower() in parsed(query).guarded or (run.failed and run.crash_mentions(last_key(path))):
        return True
    if query in routine_events(run):
        return _may_decide(path, value) and not isinstance(value, str)
    if not rows or len(rows[0]) <= _FEW_COLUMNS or _is_passed_on(run, value):
        return True
    return (len(rows) <= _FEW_ROWS and _may_decide(path, value)) or value in (None, ABSENT)


def _may_decide(path: str, value: Any) -> bool:
    """Whether code is likely to compute with a value or to branch on it, as it does not with prose or a time stamp."""
    if is_timestamp(path) or is_identifier(path):  # an id that is used stands in a later query
        return False
    return not isinstance(value, str) or not value or _CODE.fullmatch(value) is not None


def _is_passed_on(run: Run, value: Any) -> bool:
    """Whether a value stands in what the run replied, sent, logged, wrote or asked for."""
    if value is None or value is ABSENT or isinstance(value, bool | list | dict):
        return False
    return re.search(rf"(?<![\w.]){re.escape(str(value))}(?:\.?0*)(?!\w)", run.derived(_output)) is not None


def _output(run: Run) -> str:
    parts: list[Any] = [run.response_body]
    for event in run.events:
        if not isinstance(event, DbRow):
            parts += [Http.url.of(event), Http.request_body.of(event), Log.message.of(event), DbQuery.params.of(event)]
    return " ".join(str(part) for part in parts if part)[:_MAX_OUTPUT]
