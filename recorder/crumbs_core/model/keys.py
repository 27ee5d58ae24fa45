"""The keys under which a store indexes an event, so that a question can find it from another bundle.

A *place* is one schema of one database in one environment. Only the keys of links and of edited files, which follow
stated causes, are the same in all environments.
"""

import functools
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Cache, DbEvent, DbQuery, DbRow, Deploy, FileEdit, Note, UiRecording
from crumbs_core.model.naming import is_operation, is_write, scope, step_name
from crumbs_core.model.repeats import has_passed, input_digest

_COLUMNS_PER_ROW = 16
_LONGEST_VALUE = 80
_LONGEST_NAME = 300

DEFAULT_SCHEMAS = ("", "public")
PAGE_LIMIT_KEY = "page limit"
"""The key of the events that say what could not be recorded of a page."""


def operation_key(event: Event) -> str:
    """The key of all runs of one route, test or job in one service and environment."""
    return f"operation|{_scope(event)}|{step_name(event)[:_LONGEST_NAME]}"


def passed_key(digest: str) -> str:
    """The key of the runs and reruns that passed with an input (see `input_digest`)."""
    return f"passed|{digest}"


def failed_key(digest: str) -> str:
    """The key of the runs and reruns that failed with an input."""
    return f"failed|{digest}"


def execution_key(event: Event) -> str:
    """The key of the operations of an event's service that have a digest of the code that they ran."""
    return f"execution|{_scope(event)}"


@functools.lru_cache(maxsize=1024)
def place(database: str, schema: str, environment: str | None) -> str:
    """Return a short name for a place. Two rows can be the same only within one place."""
    name = database if schema.lower() in DEFAULT_SCHEMAS else f"{database}\0{schema.lower()}"
    return blake2b(f"{environment}\0{name}".encode("utf-8", "replace"), digest_size=8).hexdigest()


def unnamed_place(event: Event) -> str:
    """Return the place of a service's events that name no database, given any of its events. It is also their key."""
    return place(f"\0{event.service}", "", event.environment)


def place_of(event: DbEvent) -> str:
    """Return the place of a query's or a row's table."""
    return place(event.database, event.schema, event.environment) if event.database else unnamed_place(event)


def row_key(place: str, table: str, column: str, value: Any) -> str:
    """The key of the changes to rows that had this value in this column, before or after."""
    return f"row|{place}|{table.lower()}|{column.lower()}|{value}"


def table_key(place: str, table: str) -> str:
    """The key of all changes to a table's rows."""
    return f"table|{place}|{table.lower()}"


def missed_key(place: str, table: str) -> str:
    """The key of the writes to a table that failed or matched no row."""
    return f"missed|{place}|{table.lower()}"


def overwrite_key(place: str) -> str:
    """The key of all updates and deletes of rows."""
    return f"overwrite|{place}"


def service_key(event: Event) -> str:
    """The key of the first use of each place in a bundle by an event's service."""
    return f"uses|{_scope(event)}"


def endpoint_key(endpoint: str, environment: str | None) -> str:
    """The key of the first query in a bundle to each database that gave its id at this address."""
    return f"endpoint|{scope(endpoint, environment)}"


def entry_key(event: Cache, key: str) -> str:
    """The key of the writes to one entry of an event's cache, and of its deletions. An empty `key` means all."""
    return f"entry|{place(event.store, '', event.environment)}|{key}"


def link_key(bundle_id: str) -> str:
    """The key of the events that name an event of this bundle among their causes."""
    return f"link|{bundle_id}"


def edit_key(path: str, parts: int = 2) -> str:
    """The key of the edits of all files whose paths end in the same one or two parts."""
    return "edit|" + "/".join(path.replace("\\", "/").split("/")[-parts:])


def deploy_key(service: str | None, environment: str | None) -> str:
    """The key of a service's deploys."""
    return f"deploy|{scope(service, environment)}"


def keys_of(events: list[Event]) -> list[tuple[str, Event]]:
    """Return the keys of some events of one bundle, each with its event."""
    keys = []
    # Each service's first use of each place. A query is preferred to a row, since it says more.
    uses: dict[tuple[str | None, str], DbEvent] = {}
    for event in events:
        if event.open:
            continue
        if event.kind != "log" or "links" in event.record:  # a log has very many lines, and they have no keys
            for key in _own_keys(event):
                keys.append((key, event))
        if isinstance(event, DbEvent) and event.table:
            user_and_place = event.service, place_of(event)
            first = uses.get(user_and_place)
            if not first or (isinstance(first, DbRow) and isinstance(event, DbQuery)):
                uses[user_and_place] = event
    for (_, where), use in uses.items():
        keys.append((service_key(use), use))
        if not use.database:
            keys.append((where, use))
        elif isinstance(use, DbQuery) and use.endpoint:
            keys.append((endpoint_key(use.endpoint, use.environment), use))
    return keys


def _scope(event: Event) -> str | None:
    return scope(event.service, event.environment)


def _own_keys(event: Event) -> Iterator[str]:
    if isinstance(event, DbRow):
        yield from _row_keys(event)
    elif isinstance(event, DbQuery):
        if (event.failed or event.row_count == 0) and is_write(event):
            yield missed_key(place_of(event), event.table)
    elif isinstance(event, Cache):
        if event.operation in ("set", "change", "delete", "clear") and event.applied is not False and not event.failed:
            yield entry_key(event, "" if event.operation == "clear" else event.key)
    elif is_operation(event):
        yield operation_key(event)
        if (failed := event.failed) or has_passed(event):
            yield (failed_key if failed else passed_key)(input_digest(event))
        if "blocks" in event.record:
            yield execution_key(event)
    elif isinstance(event, FileEdit):
        yield from {edit_key(event.path, parts) for parts in (1, 2)}
    elif isinstance(event, Deploy):
        yield deploy_key(event.service, event.environment)
    elif isinstance(event, Note) and event.passed_input:
        yield passed_key(event.passed_input)
    elif isinstance(event, Note) and event.failed_input:
        yield failed_key(event.failed_input)
    elif isinstance(event, UiRecording) and (event.not_recorded or event.lacks):
        yield PAGE_LIMIT_KEY
    if "links" in event.record:
        yield from {link_key(cid) for cid, _ in event.links}


def _row_keys(row: DbRow) -> set[str]:
    where, table = place_of(row), row.table
    keys = {table_key(where, table)}
    if row.before:
        keys.add(overwrite_key(where))
    for image in (row.key, row.before, row.after):
        keys.update(row_key(where, table, column, value) for column, value in _identifying_values(image))
    return keys


def _identifying_values(row: dict[str, Any]) -> list[tuple[str, Any]]:
    """Return the columns and values by which a query might look the row up: integers and short strings."""
    found = [
        (column, value)
        for column, value in row.items()
        if type(value) is int or (isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE)
    ]
    return found[:_COLUMNS_PER_ROW]
