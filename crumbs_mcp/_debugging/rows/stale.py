"""Whether a reply holds a value from before a change, and whether it is about the changed row at all."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.rows.changes import Change
from crumbs_mcp._debugging.rows.lookups import is_naming
from crumbs_mcp._runs.run import Run, split_url
from crumbs_mcp._runs.values import inside, is_identifier, is_incidental, last_key, loosely, parts, scalars
from crumbs_mcp._runs.writes import changed_values

Fields = set[tuple[str, str]]
"""Names in lower case, each with a value as `loosely` gives it."""

_SHORTEST_UNNAMED = 3


class StaleValue(NamedTuple):
    """A place in a reply that has an old value."""

    path: str
    held: Any
    now: Any
    beside: Fields
    """The fields of the object that it stands in."""


def stale_values(run: Run, change: Change) -> list[StaleValue]:
    """Find the values from before a change that the run was not given, did not read, and shows without the new one."""
    if any(is_write(query) and query.text("table").lower() == change.row[0] for query in run.queries):
        return []
    received = [call.data.get("response_body") for call in run.of_kind("http.client")]
    own = _fields([run.input, *received, *(query.data.get("rows") for query in run.queries)])
    found = []
    for column, (was, now) in changed_values(change.event).items():
        if is_incidental(column, was):
            continue
        for path, held, beside in _cells(run.operation.data.get("response_body")):
            name, text = last_key(path).lower(), loosely(held)
            alike = text == loosely(was) and (name == last_key(column).lower() or len(text) >= _SHORTEST_UNNAMED)
            shows_both = isinstance(now, str) and any(other == loosely(now) for _, other in beside)
            if alike and not shows_both and (name, text) not in own:
                found.append(StaleValue(path, held, now, beside))
    return found


def is_other_row(run: Run, change: Change, stale: StaleValue) -> bool:
    """Tell whether the value belongs to a row that the run wrote, or stands beside another key than the row's."""
    written = _fields(row.data.get("after") for row in run.of_kind("db.row"))
    if (last_key(stale.path).lower(), loosely(stale.held)) in written:
        return True
    key, names = _fields([change.event.mapping("key")]), {name for name, _ in stale.beside}
    differs = any(name in names and (name, text) not in stale.beside for name, text in key)
    return differs and not _refers_to(change, stale.beside)


def names_row(run: Run, change: Change, stale: StaleValue) -> bool:
    """Tell whether the request or the reply says that it is about this row. A bare number that matches does not."""
    known = stale.beside | _fields([run.input])
    asked = {loosely(held) for held in run.input.get("path", {}).values()}
    key = _fields([change.event.mapping("key")])
    kept = _fields([change.before]) & _fields([change.after])
    words = {text for name, text in kept if ((name, text) in key or is_naming(name)) and not text.isdecimal()}
    if words & (asked | {part for field in known for part in field}) or _refers_to(change, known):
        return True
    has_key = bool(key) and all((name, text) in known or text in asked for name, text in key)
    agrees = any(not is_identifier(name) for name, _ in (kept - key) & stale.beside)
    return has_key and (agrees or _stem(change) in split_url(run.operation.text("url"))[0].lower())


def _refers_to(change: Change, fields: Fields) -> bool:
    """Tell whether a field that is named after the table, such as `order_id`, has the row's key."""
    key = [loosely(held) for held in change.event.mapping("key").values()]
    return any(name.startswith(_stem(change)) and [text] == key for name, text in fields)


def _stem(change: Change) -> str:
    """Return `order` for the table `orders` or `shop_order`."""
    return change.row[0].rpartition("_")[2].removesuffix("ies").removesuffix("es").removesuffix("s") or change.row[0]


def _fields(values: Iterable[Any]) -> Fields:
    return {(last_key(path).lower(), loosely(held)) for value in values for path, held in scalars(value)}


def _cells(reply: Any) -> Iterator[tuple[str, Any, Fields]]:
    """Yield each number and text with its path and the fields beside it."""
    for path, part in parts(reply):
        if isinstance(part, dict):
            plain = {name: held for name, held in part.items() if type(held) in (int, float, str)}
            beside = _fields([plain])
            yield from ((inside(path, name), held, beside) for name, held in plain.items())
        elif type(part) in (int, float, str) and (not path or path.endswith("[]")):
            yield path, part, set()
