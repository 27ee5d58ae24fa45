"""The keys under which the catalog files an event, so that a question can find it from another bundle."""

from collections.abc import Iterator
from typing import Any

from crumbs_mcp._bundles.event import Event
from crumbs_mcp._bundles.naming import is_operation, is_write, step_name

_COLUMNS_PER_ROW = 16
_LONGEST_VALUE = 80

OVERWRITE_KEY = "overwrite"
"""Shared by all updates and deletes of rows."""


def operation_key(event: Event) -> str:
    """Shared by all runs of one route, test or job in one service."""
    return f"operation|{event.service}|{step_name(event)[:300]}"


def row_key(table: str, column: str, value: Any) -> str:
    """Shared by the changes to rows that had this value in this column, before or after."""
    return f"row|{table.lower()}|{column.lower()}|{value}"


def table_key(table: str) -> str:
    """Shared by all changes to a table's rows."""
    return f"table|{table.lower()}"


def missed_key(table: str) -> str:
    """Shared by the writes to a table that failed or matched no row."""
    return f"missed|{table.lower()}"


def link_key(bundle_id: str) -> str:
    """Shared by the events that name an event of this bundle among their causes."""
    return f"link|{bundle_id}"


def edit_key(path: str, parts: int = 2) -> str:
    """Shared by the edits of all files whose paths end in the same one or two parts."""
    return "edit|" + "/".join(path.replace("\\", "/").split("/")[-parts:])


def deploy_key(service: str | None) -> str:
    """Shared by a service's deploys."""
    return f"deploy|{service}"


def keys_of(event: Event) -> Iterator[str]:
    """All keys of an event."""
    if event.open:
        return
    if is_operation(event):
        yield operation_key(event)
    elif event.kind == "db.row":
        yield table_key(event.text("table"))
        if event.data.get("before"):
            yield OVERWRITE_KEY
        yield from {
            row_key(event.text("table"), column, value)
            for row in (event.mapping("key"), event.mapping("before"), event.mapping("after"))
            for column, value in _identifying(row)
        }
    elif is_write(event):
        if event.failed or event.number("row_count") == 0:
            yield missed_key(event.text("table"))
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
