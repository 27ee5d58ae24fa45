"""Finds the rows behind a reply that may have come from a cache, and the writes to them."""

from collections.abc import Iterator

from crumbs_core.model.keys import overwrite_key, place_of
from crumbs_core.model.kinds import DbEvent, DbQuery
from crumbs_core.model.naming import is_write, statement_shape
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._debugging.baseline.selection import earlier_runs
from crumbs_mcp._debugging.rows.changes import RowChange, RowId, changes_under
from crumbs_mcp._debugging.rows.history import RelevantWrite, writes_for_lookups
from crumbs_mcp._debugging.rows.lookups import Lookup, run_lookups
from crumbs_mcp._debugging.rows.places import places, recent_query_of_service
from crumbs_mcp._debugging.rows.stale_values import is_of_other_row, names_row, stale_values
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import normalize
from crumbs_mcp._runs.writes import is_whole

_RECENT_CHANGES = 100
_MIN_DISTINCTIVE_LENGTH = 4
# Weights, on the scale of `RelevantWrite`, of a write whose old value is in the reply.
_ROW_IS_NAMED = 5
_ONLY_VALUE_MATCHES = 3


def cache_filler(case: Case, run: Run) -> Run | None:
    """Return the last run of this operation that made reads which this one skipped, for the same reply or input."""
    own_reads, own_places = _read_shapes(run), _places(run)
    candidates = [
        other
        for other in earlier_runs(case, run)
        if not other.failed and _read_shapes(other) > own_reads and _places(other) >= own_places
    ]
    same_input = [other for other in candidates if other.input == run.input]
    same_reply = []
    if run.response_body and not run.queries:
        same_reply = [other for other in candidates if other.response_body == run.response_body]
    best = [other for other in same_reply if other in same_input] or same_reply or same_input
    return best[0] if best else None


def unread_writes(case: Case, run: Run) -> list[RelevantWrite]:
    """Return the writes to rows that the reply seems to rest on, although this run did not read them."""
    has_reply = bool(run.response_body) and (run.passed or run.refused)
    return case.derived(_unread_writes, run) if has_reply and is_whole(run.bundle) else []


def _unread_writes(case: Case, run: Run) -> list[RelevantWrite]:
    covered_tables = {table for query in run.queries if not is_write(query) for table in parsed(query).tables}
    covered_tables |= {query.table.lower() for query in run.queries}
    if filler := cache_filler(case, run):
        own_reads = _read_shapes(run)
        skipped = [
            lookup
            for lookup in run_lookups(filler)
            if isinstance(lookup.query, DbQuery) and statement_shape(lookup.query) not in own_reads
        ]
        since_filled = [
            write
            for write in writes_for_lookups(case, run, skipped)
            if write.change.event.ts > filler.operation.ts and write.change.took_effect
        ]
        if since_filled:
            return since_filled
        if filler.input == run.input:  # the rows that it read are the ones behind this reply
            covered_tables |= {lookup.table for lookup in skipped}
    return list(_writes_by_value(case, run, covered_tables))


def _writes_by_value(case: Case, run: Run, covered_tables: set[str]) -> Iterator[RelevantWrite]:
    """Another route, or the start of the process, may have filled the cache. Then only the reply's values can tell."""
    for query in _query_per_place(case, run):
        for change in _latest_overwrites(case, run, query, covered_tables):
            stale = [found for found in stale_values(run, change) if not is_of_other_row(run, change, found)]
            if any(names_row(run, change, found) for found in stale):
                weight = _ROW_IS_NAMED
            elif any(len(normalize(found.value)) >= _MIN_DISTINCTIVE_LENGTH for found in stale):
                weight = _ONLY_VALUE_MATCHES
            else:
                continue
            yield RelevantWrite(change, Lookup(change.table, {}, query), weight, is_latest=True, since_last_pass=True)


def _query_per_place(case: Case, run: Run) -> list[DbEvent]:
    """Return a query to each place that the run used. If it made none, its service's place stands in."""
    if own := {place_of(query): query for query in run.queries if query.table}:
        return list(own.values())
    recent = recent_query_of_service(case, run.operation)
    return [recent] if recent else []


def _latest_overwrites(case: Case, run: Run, query: DbEvent, covered_tables: set[str]) -> Iterator[RowChange]:
    """Yield the recent updates and deletes in a query's place that no later one has replaced."""
    keys = map(overwrite_key, places(case, query, query.table.lower()))
    key_queries = [KeyQuery(key, before=run.operation.ts, limit=_RECENT_CHANGES) for key in keys]
    overwritten: set[tuple[RowId, str]] = set()
    for change in changes_under(case, run, query, key_queries):
        if change.table in covered_tables or not change.took_effect:
            continue
        cells = {(change.row_id, column) for column in change.columns}
        if not cells <= overwritten:
            yield change
        overwritten |= cells


def _places(run: Run) -> set[str]:
    return {place_of(query) for query in run.queries if query.table}


def _read_shapes(run: Run) -> set[str]:
    return {statement_shape(query) for query in run.queries if not is_write(query)}
