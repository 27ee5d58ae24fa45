"""What a bundle wrote to a database, and what became of it."""

from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_write
from crumbs_mcp._runs.values import ABSENT, changes_between


def is_whole(bundle: Bundle) -> bool:
    """Tell whether no event of a bundle is lost or left out, so that counts and absences can be trusted."""
    return not (bundle.of_kind("gap") or bundle.abridged or bundle.received_in_part or bundle.overview.missing)


def is_commit(query: Event) -> bool:
    """Tell whether a query is a commit that succeeded."""
    return query.text("operation").upper() in ("COMMIT", "END") and not query.failed


def same_database(one: Event, other: Event) -> bool:
    """Tell whether two queries may have gone through one connection."""
    return one.service == other.service and len({one.text("database"), other.text("database")} - {""}) <= 1


def executions(queries: list[Event]) -> int:
    """Count how often statements ran. One event may stand for many."""
    return sum(int(query.number("folded") or 1) if query.kind == "db.query" else 1 for query in queries)


def rollbacks(bundle: Bundle) -> list[tuple[Event, list[Event]]]:
    """Each rollback that undid something, with the writes. Unless it lists them, they are all since the last end."""
    found = []
    pending: list[Event] = []
    for event in bundle.of_kind("db.query"):
        operation = event.text("operation").upper()
        if is_write(event) and not event.failed and "in_transaction" not in event.data:
            pending.append(event)
        elif operation == "ROLLBACK" and not event.failed:
            listed = [bundle.by_id[write] for write in event.texts("rolled_back") if write in bundle.by_id]
            if writes := listed or [write for write in pending if same_database(write, event)]:
                found.append((event, writes))
        if operation in ("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT"):
            pending = [write for write in pending if not same_database(write, event)]
    return found


def undone(bundle: Bundle) -> set[str]:
    """The ids of the writes that were rolled back."""
    return {write.id for _, writes in rollbacks(bundle) for write in writes}


def uncommitted(bundle: Bundle) -> list[Event]:
    """The writes of a finished request that neither a commit nor a rollback followed."""
    if bundle.overview.unfinished or not (bundle.head and bundle.head.kind == "http.server") or not is_whole(bundle):
        return []
    pending: list[Event] = []
    for event in bundle.of_kind("db.query"):
        if is_write(event) and event.data.get("in_transaction") is True and event.number("row_count") != 0:
            pending.append(event)
        elif is_commit(event):
            pending = []
    gone = undone(bundle)
    return [write for write in pending if write.id not in gone]


def changed_columns(row: Event) -> dict[str, tuple[Any, Any]]:
    """For an updated row, each column that changed, with its values before and after."""
    before, after = row.mapping("before"), row.mapping("after")
    return {
        column: (before[column], new) for column, new in after.items() if column in before and before[column] != new
    }


def changed_values(row: Event) -> dict[str, tuple[Any, Any]]:
    """As `changed_columns`, but for a column that holds JSON, the places within it, such as `prefs.locale`."""
    return {
        path: (was, now)
        for column, (old, new) in changed_columns(row).items()
        for path, was, now in changes_between(old, new, column)
    }


def emptied(row: Event) -> list[str]:
    """The columns, or places in JSON, that an update set to null or dropped."""
    return [path for path, (was, now) in changed_values(row).items() if now in (None, ABSENT) and was is not ABSENT]
