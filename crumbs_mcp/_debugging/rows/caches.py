"""The rows behind a reply that made no query, or fewer than the run that first built it."""

from collections.abc import Iterator

from crumbs_core.model.keys import overwrite_key, place_of
from crumbs_core.model.naming import is_write, statement_shape
from crumbs_mcp._debugging.baseline.peers import earlier_runs
from crumbs_mcp._debugging.rows.changes import filed_under
from crumbs_mcp._debugging.rows.history import Bearing, weigh
from crumbs_mcp._debugging.rows.lookups import Lookup, lookups
from crumbs_mcp._debugging.rows.places import last_use, places
from crumbs_mcp._debugging.rows.stale import is_other_row, names_row, stale_values
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import loosely
from crumbs_mcp._runs.writes import is_whole

_RECENT_CHANGES = 100


def builder(case: Case, run: Run) -> Run | None:
    """The last run of this operation that read what this one did not, with the same reply or else the same input."""
    reply, mine = run.operation.data.get("response_body"), _reads(run)
    fuller = [other for other in earlier_runs(case, run) if not other.failed and _reads(other) > mine]
    fuller = [other for other in fuller if _places(run) <= _places(other)]
    alike = [
        other for other in fuller if reply and not run.queries and other.operation.data.get("response_body") == reply
    ]
    asked = [other for other in fuller if other.input == run.input]
    return next(iter([other for other in alike if other in asked] or alike or asked), None)


def unread_history(case: Case, run: Run) -> list[Bearing]:
    """Changes to rows that the reply seems to rest on, although this run did not read them."""
    return case.derived(_unread_history, run) if (run.passed or run.refused) and is_whole(run.bundle) else []


def _unread_history(case: Case, run: Run) -> list[Bearing]:
    read = {table for query in run.queries if not is_write(query) for table in parsed(query).tables}
    read |= {query.text("table").lower() for query in run.queries}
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
    if not run.operation.data.get("response_body"):
        return
    own = {place_of(query): query for query in run.queries if query.text("table")}
    for query in list(own.values()) or filter(None, [last_use(case, run.operation)]):
        keys = map(overwrite_key, places(case, query, query.text("table").lower()))
        overwritten: set[tuple[tuple[str, str], str]] = set()
        for change in filed_under(case, run, query, keys, run.operation.ts, _RECENT_CHANGES):
            table = change.row[0]
            if table in read or not change.lasting:
                continue
            latest = not all((change.row, column) in overwritten for column in change.columns)
            overwritten |= {(change.row, column) for column in change.columns}
            stale = [found for found in stale_values(run, change) if not is_other_row(run, change, found)]
            named = any(names_row(run, change, found) for found in stale)
            if latest and (named or any(len(loosely(found.held)) > 3 for found in stale)):
                yield Bearing(change, Lookup(table, {}, run.operation), 5 if named else 3, latest, True)


def _places(run: Run) -> set[str]:
    return {place_of(query) for query in run.queries if query.text("table")}


def _reads(run: Run) -> set[str]:
    return {statement_shape(query) for query in run.queries if not is_write(query)}
