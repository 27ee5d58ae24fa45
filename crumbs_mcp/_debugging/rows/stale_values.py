"""Finds the values in a reply that date from before a change, and judges whether they are of the changed row."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from crumbs_core.model.kinds import DbRow, HttpClient
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.rows.changes import RowChange
from crumbs_mcp._debugging.rows.lookups import is_natural_key
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import (
    child_path,
    is_identifier,
    is_scalar,
    is_volatile,
    last_key,
    normalize,
    scalars,
    walk,
)

Entries = set[tuple[str, str]]
"""Names in lower case, each with its normalized value."""

_MIN_LENGTH_UNDER_OTHER_NAME = 3


class StaleValue(NamedTuple):
    """A value in a reply that the database has since replaced with `current`."""

    path: str
    value: Any
    current: Any
    siblings: Entries
    """The entries of the object that holds it."""


def stale_values(run: Run, change: RowChange) -> list[StaleValue]:
    """Find the values from before a change that the run was not given, did not read, and shows without the new one."""
    if any(is_write(query) and query.table.lower() == change.table for query in run.queries):
        return []
    received = [call.response_body for call in run.of(HttpClient)]
    supplied = _entries(run.input, *received, *(query.rows for query in run.queries))
    found = []
    for column, (old, new) in change.values.items():
        if is_volatile(column, old):
            continue
        for path, value, siblings in _reply_values(run.response_body):
            name, text = last_key(path).lower(), normalize(value)
            if text != normalize(old) or (name, text) in supplied:
                continue
            is_distinctive = name == last_key(column).lower() or len(text) >= _MIN_LENGTH_UNDER_OTHER_NAME
            shows_both = isinstance(new, str) and any(sibling == normalize(new) for _, sibling in siblings)
            if is_distinctive and not shows_both:
                found.append(StaleValue(path, value, new, siblings))
    return found


def is_of_other_row(run: Run, change: RowChange, stale: StaleValue) -> bool:
    """Whether the value belongs to a row that the run wrote, or stands beside another key than the changed row's."""
    written = _entries(*(row.after for row in run.of(DbRow)))
    if (last_key(stale.path).lower(), normalize(stale.value)) in written:
        return True
    sibling_names = {name for name, _ in stale.siblings}
    has_other_key = any(name in sibling_names for name, _ in _entries(change.key) - stale.siblings)
    return has_other_key and not _has_foreign_key(stale.siblings, change)


def names_row(run: Run, change: RowChange, stale: StaleValue) -> bool:
    """Whether the request or the reply says that it is about the changed row. A bare number that matches does not."""
    stated = stale.siblings | _entries(run.input)
    in_path = {normalize(value) for value in run.input.get("path", {}).values()}
    key = _entries(change.key)
    unchanged = _entries(change.before) & _entries(change.after)
    labels = {
        text for name, text in unchanged if ((name, text) in key or is_natural_key(name)) and not text.isdecimal()
    }
    if labels & in_path.union(*stated) or _has_foreign_key(stated, change):
        return True
    has_key = bool(key) and all((name, text) in stated or text in in_path for name, text in key)
    other_column_agrees = any(not is_identifier(name) for name, _ in (unchanged - key) & stale.siblings)
    return has_key and (other_column_agrees or _singular(change.table) in run.path.lower())


def _has_foreign_key(entries: Entries, change: RowChange) -> bool:
    """Whether an entry that is named after the table, such as `order_id`, has the row's key."""
    key = [normalize(value) for value in change.key.values()]
    return any(name.startswith(_singular(change.table)) and [text] == key for name, text in entries)


def _singular(table: str) -> str:
    """Return `order` for the table `orders` or `shop_order`."""
    return table.rpartition("_")[2].removesuffix("ies").removesuffix("es").removesuffix("s") or table


def _entries(*values: Any) -> Entries:
    return {(last_key(path).lower(), normalize(scalar)) for value in values for path, scalar in scalars(value)}


def _reply_values(reply: Any) -> Iterator[tuple[str, Any, Entries]]:
    """Yield each number and text in a reply, with its path and its siblings."""
    for path, part in walk(reply):
        if isinstance(part, dict):
            plain = {name: value for name, value in part.items() if is_scalar(value)}
            siblings = _entries(plain)
            yield from ((child_path(path, name), value, siblings) for name, value in plain.items())
        elif is_scalar(part) and (not path or path.endswith("[]")):
            yield path, part, set()
