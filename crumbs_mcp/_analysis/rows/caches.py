"""The rows behind a reply that made no query, or fewer than the run that first built it."""

from collections.abc import Iterator
from typing import Any

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.contrast.peers import earlier_runs
from crumbs_mcp._analysis.rows.changes import Change, filed_under
from crumbs_mcp._analysis.rows.history import Bearing, weigh
from crumbs_mcp._analysis.rows.lookups import Lookup, lookups
from crumbs_mcp._analysis.rows.statements import parsed
from crumbs_mcp._analysis.runs import Run
from crumbs_mcp._analysis.values import is_incidental, last_key, loosely, scalars
from crumbs_mcp._analysis.writes import changed_values
from crumbs_mcp._bundles.naming import is_write, statement_shape
from crumbs_mcp._index.keys import OVERWRITE_KEY

_RECENT_CHANGES = 100


def builder(case: Case, run: Run) -> Run | None:
    """The last run of this operation that read what this one did not, with the same reply or else the same input."""
    reply, mine = run.operation.data.get("response_body"), _reads(run)
    fuller = [other for other in earlier_runs(case, run) if not other.failed and _reads(other) > mine]
    alike = [other for other in fuller if reply and not mine and other.operation.data.get("response_body") == reply]
    asked = [other for other in fuller if other.input == run.input]
    return next(iter([other for other in alike if other in asked] or alike or asked), None)


def unread_history(case: Case, run: Run) -> list[Bearing]:
    """Changes to rows that the reply seems to rest on, although this run did not read them."""
    return case.derived(_unread_history, run) if run.passed or run.refused else []


def stale_values(run: Run, change: Change) -> list[tuple[str, Any, Any]]:
    """Each place in the reply that has a value from before the change, with that value and the new one."""
    reply = list(scalars(run.operation.data.get("response_body")))
    pairs = changed_values(change.event).items()
    return [
        (path, held, now)
        for column, (was, now) in pairs
        if not is_incidental(column, was)
        for path, held in reply
        if loosely(held) == loosely(was) and (last_key(path) == last_key(column) or len(loosely(was)) > 2)
    ]


def _unread_history(case: Case, run: Run) -> list[Bearing]:
    read = {table for query in run.queries if not is_write(query) for table in parsed(query).tables}
    if source := builder(case, run):
        mine = _reads(run)
        borrowed = [lookup for lookup in lookups(source) if statement_shape(lookup.query) not in mine]
        since = [b for b in weigh(case, run, borrowed) if b.change.event.ts > source.operation.ts and b.change.lasting]
        if since:
            return since
        if source.input == run.input:  # the rows that it read are the ones behind this reply
            read |= {lookup.table for lookup in borrowed}
    return list(_by_values(case, run, read))


def _by_values(case: Case, run: Run, read: set[str]) -> Iterator[Bearing]:
    """Another route, or the start of the process, may have filled the cache. Then only the values can tell."""
    reply = run.operation.data.get("response_body")
    if not reply:
        return
    known = run.given | {loosely(held) for _, held in scalars(reply)}
    overwritten: set[tuple[tuple[str, str], str]] = set()
    for change in filed_under(case, run, OVERWRITE_KEY, run.operation.ts, _RECENT_CHANGES):
        table = change.row[0]
        if table in read or not change.lasting:
            continue
        latest = not all((change.row, column) in overwritten for column in change.columns)
        overwritten |= {(change.row, column) for column in change.columns}
        names = [*change.event.mapping("key").values(), *(v for v in change.before.values() if isinstance(v, str))]
        stale = stale_values(run, change)
        named = any(loosely(held) in known for held in names)
        if latest and stale and (named or any(len(loosely(held)) > 3 for _, held, _ in stale)):
            yield Bearing(change, Lookup(table, {}, run.operation), 3 + 2 * named, latest, True)


def _reads(run: Run) -> set[str]:
    return {statement_shape(query) for query in run.queries if not is_write(query)}
