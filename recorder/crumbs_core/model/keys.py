"""The keys under which the catalog files an event, so that a question can find it from another bundle."""

import functools
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_operation, is_write, step_name

_COLUMNS_PER_ROW = 16
_LONGEST_VALUE = 80

DEFAULT_SCHEMAS = ("", "public")


def operation_key(event: Event) -> str:
    """Shared by all runs of one route, test or job in one service."""
    return f"operation|{event.service}|{step_name(event)[:300]}"


@functools.lru_cache(maxsize=1024)
def place(database: str, schema: str) -> str:
    """Return a short name for one schema of one database. Rows are the same only within a place."""
    name = database if schema.lower() in DEFAULT_SCHEMAS else f"{database}\0{schema.lower()}"
    return blake2b(name.encode("utf-8", "replace"), digest_size=8).hexdigest()


def unnamed_place(service: str | None) -> str:
    """Return the place of a service's events that name no database. It is also the key of the queries there."""
    return place(f"\0{service}", "")


def place_of(event: Event) -> str:
    """Return the place of a query's or a row's table."""
    database = event.text("database")
    return place(database, event.text("schema")) if database else unnamed_place(event.service)


def row_key(place: str, table: str, column: str, value: Any) -> str:
    """Shared by the changes to rows that had this value in this column, before or after."""
    return f"row|{place}|{table.lower()}|{column.lower()}|{value}"


def table_key(place: str, table: str) -> str:
    """Shared by all changes to a table's rows."""
    return f"table|{place}|{table.lower()}"


def missed_key(place: str, table: str) -> str:
    """Shared by the writes to a table that failed or matched no row."""
    return f"missed|{place}|{table.lower()}"


def overwrite_key(place: str) -> str:
    """Shared by all updates and deletes of rows."""
    return f"overwrite|{place}"


def service_key(service: str | None) -> str:
    """Shared by a service's first use of each place in a bundle."""
    return f"uses|{service}"


def endpoint_key(endpoint: str) -> str:
    """Shared by the first query in a bundle to each database that gave its id at this address."""
    return f"endpoint|{endpoint}"


def link_key(bundle_id: str) -> str:
    """Shared by the events that name an event of this bundle among their causes."""
    return f"link|{bundle_id}"


def edit_key(path: str, parts: int = 2) -> str:
    """Shared by the edits of all files whose paths end in the same one or two parts."""
    return "edit|" + "/".join(path.replace("\\", "/").split("/")[-parts:])


def deploy_key(service: str | None) -> str:
    """Shared by a service's deploys."""
    return f"deploy|{service}"


def keys_of(events: list[Event]) -> Iterator[tuple[str, Event]]:
    """Yield the keys of some events of one bundle, each with its event."""
    uses: dict[tuple[str | None, str], Event] = {}
    for event in events:
        yield from ((key, event) for key in _own_keys(event))
        if event.kind in ("db.query", "db.row") and event.text("table") and not event.open:
            first = uses.setdefault((event.service, place_of(event)), event)
            if first.kind == "db.row" and event.kind == "db.query":  # which knows more
                uses[event.service, place_of(event)] = event
    for event in uses.values():
        yield service_key(event.service), event
        if not event.text("database"):
            yield unnamed_place(event.service), event
        elif endpoint := event.text("endpoint"):
            yield endpoint_key(endpoint), event


def _own_keys(event: Event) -> Iterator[str]:
    if event.open:
        return
    if is_operation(event):
        yield operation_key(event)
    elif event.kind == "db.row":
        where, table = place_of(event), event.text("table")
        yield table_key(where, table)
        if event.data.get("before"):
            yield overwrite_key(where)
        yield from {
            row_key(where, table, column, value)
            for row in (event.mapping("key"), event.mapping("before"), event.mapping("after"))
            for column, value in _identifying(row)
        }
    elif is_write(event):
        if event.failed or event.number("row_count") == 0:
            yield missed_key(place_of(event), event.text("table"))
    elif event.kind == "file.edit":
        yield from {edit_key(event.text("path"), parts) for parts in (1, 2)}
    elif event.kind == "deploy":
        yield deploy_key(event.service)
    if "links" in event.record:
        yield from {link_key(cid) for cid, _ in event.links}


def _identifying(row: dict[str, Any]) -> list[tuple[str, Any]]:
    """The values by which a query might look the row up."""
    short = [(c, v) for c, v in row.items() if type(v) is int or (isinstance(v, str) and 0 < len(v) <= _LONGEST_VALUE)]
    return short[:_COLUMNS_PER_ROW]
