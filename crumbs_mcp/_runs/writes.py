"""What a bundle wrote to a database, and whether each write was committed."""

from collections.abc import Iterable
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbEvent, DbQuery, DbRow, Gap, HttpServer
from crumbs_core.model.naming import is_write
from crumbs_mcp._runs.values import ABSENT, changes_between


def is_whole(bundle: Bundle) -> bool:
    """Whether no event of a bundle is lost or left out, so that counts and absences can be trusted."""
    return not (bundle.of(Gap) or bundle.abridged or bundle.received_in_part or bundle.overview.missing)


def is_commit(query: DbQuery) -> bool:
    """Whether a query is a commit that succeeded."""
    return query.operation.upper() in ("COMMIT", "END") and not query.failed


def may_share_connection(one: DbEvent, other: DbEvent) -> bool:
    """Whether two events are of one service, and do not name different databases."""
    return one.service == other.service and len({one.database, other.database} - {""}) <= 1


def executions(events: Iterable[Event]) -> int:
    """Count how often something ran. One folded query stands for many."""
    return sum(int(event.folded or 1) if isinstance(event, DbQuery) else 1 for event in events)


def changed_rows(bundle: Bundle, write: Event) -> list[DbRow]:
    """Return the images of the rows that a write changed."""
    return [child for child in bundle.children(write) if isinstance(child, DbRow)]


def rollbacks(bundle: Bundle) -> list[tuple[DbQuery, list[DbQuery]]]:
    """Return each rollback that undid something, with the writes that it undid.

    A rollback that does not list them is taken to undo all writes since the transaction began.
    """
    found = []
    pending: list[DbQuery] = []
    for query in bundle.of(DbQuery):
        operation = query.operation.upper()
        if is_write(query) and not query.failed and not query.has(DbQuery.in_transaction):
            pending.append(query)
        elif operation == "ROLLBACK" and not query.failed:
            listed = [write for write in map(bundle.by_id.get, query.rolled_back) if isinstance(write, DbQuery)]
            if writes := listed or [write for write in pending if may_share_connection(write, query)]:
                found.append((query, writes))
        if operation in ("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT"):
            pending = [write for write in pending if not may_share_connection(write, query)]
    return found


def rolled_back_ids(bundle: Bundle) -> set[str]:
    """Return the ids of the writes that were rolled back."""
    return bundle.derived(_rolled_back_ids)


def _rolled_back_ids(bundle: Bundle) -> set[str]:
    return {write.id for _, writes in rollbacks(bundle) for write in writes}


def uncommitted(bundle: Bundle) -> list[DbQuery]:
    """Return the writes of a finished request that neither a commit nor a rollback followed."""
    return bundle.derived(_uncommitted)


def _uncommitted(bundle: Bundle) -> list[DbQuery]:
    if bundle.overview.unfinished or not isinstance(bundle.head, HttpServer) or not is_whole(bundle):
        return []
    pending: list[DbQuery] = []
    for query in bundle.of(DbQuery):
        if is_write(query) and query.in_transaction and query.row_count != 0:
            pending.append(query)
        elif is_commit(query):
            pending = []
    rolled_back = rolled_back_ids(bundle)
    return [write for write in pending if write.id not in rolled_back]


def changed_columns(row: DbRow) -> dict[str, tuple[Any, Any]]:
    """Return each column that an update changed, with its values before and after. A document's can be `ABSENT`."""
    before, after = row.before, row.after
    is_document = before and after and row.key.keys() == {"_id"}
    columns = after | before if is_document else [column for column in after if column in before]
    pairs = {column: (before.get(column, ABSENT), after.get(column, ABSENT)) for column in columns}
    return {column: (old, new) for column, (old, new) in pairs.items() if old != new}


def changed_values(row: DbRow) -> dict[str, tuple[Any, Any]]:
    """Like `changed_columns`, but a column that holds JSON is split into paths such as `prefs.locale`."""
    return {
        path: (old, new)
        for column, (old_cell, new_cell) in changed_columns(row).items()
        for path, old, new in changes_between(old_cell, new_cell, column)
    }


def emptied_paths(row: DbRow) -> list[str]:
    """Return the columns, or paths in JSON, that an update set to null or dropped."""
    return [path for path, (old, new) in changed_values(row).items() if new in (None, ABSENT) and old is not ABSENT]
