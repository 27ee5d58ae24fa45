"""Finds the changes to the rows from which an entry was built, and the evidence that the entry predates them."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from crumbs_core.model.kinds import Cache, DbQuery, Http, HttpClient
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.caches.writers import Written, writers
from crumbs_mcp._debugging.rows.changes import RowChange, RowId, changes_to, prefetch_changes
from crumbs_mcp._debugging.rows.history import RelevantWrite, meets_conditions
from crumbs_mcp._debugging.rows.lookups import Lookup, query_lookups, run_lookups
from crumbs_mcp._debugging.rows.statements import conditions, parsed
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, SECRET, cut_size, is_scalar, is_volatile, last_key, leaves, normalize

_MAX_ENTRIES, _MAX_LOOKUPS = 8, 40
_SHORTEST_UNNAMED = 3
_SHORTEST_IN_TEXT = 4
_BRIEF_TTL_SECONDS = 10
_NOT_KNOWN = "…"
"""In an image, the earlier value of a field that the database did not return."""
_MORE_THAN_A_LIST = re.compile(r"(?i)\b(?:LIMIT|FETCH|JOIN|GROUP|DISTINCT|UNION|OR|NOT|LIKE|BETWEEN|IS)\b|[<>]")


@dataclass(frozen=True)
class Stale:
    """An entry that lacks a change to a row that its writer had read."""

    read: Cache
    written: Written
    query: DbQuery
    """How the writer read the row."""
    change: RowChange
    what: Literal["updated", "deleted", "inserted"]
    column: str
    cached: Any
    current: Any
    was_used: bool
    """The run passed the old value on, or failed."""

    @property
    def is_tolerated(self) -> bool:
        """Whether the application evidently accepts this: the entry is brief, or mere reading changes the row."""
        is_brief = self.written.ttl is not None and self.written.ttl <= _BRIEF_TTL_SECONDS
        return is_brief or Http.method.of(self.change.run.operation) in ("GET", "HEAD")


def stale_entries(case: Case) -> dict[Cache, list[Stale]]:
    """Return what is out of date in each entry that the bundle read. What matters most comes first."""
    return case.derived(_stale_entries)


def _stale_entries(case: Case) -> dict[Cache, list[Stale]]:
    found = {}
    built = [(read, written, sources) for read, written in writers(case).items() if (sources := _sources(written))]
    for read, written, sources in built[:_MAX_ENTRIES]:
        if stale := list(_Entry(case, read, written, sources).stale_parts()):
            found[read] = sorted(stale, key=lambda one: (one.is_tolerated, not one.was_used, one.what != "updated"))
    return found


def _miss_before(run: Run, write: Cache) -> Cache | None:
    misses = [one for one in run.of(Cache) if one.hit is False and one.key == write.key and one.ts <= write.ts]
    return misses[-1] if misses else None


def _not_for_other_entries(written: Written, queries: list[DbQuery], since: float) -> list[DbQuery]:
    """Leave out the queries with which the writer filled other entries meanwhile."""
    run = written.run
    others = [one for one in run.of(Cache) if one.operation == "set" and since < one.ts < written.event.ts]
    fills = [(miss.ts, one.ts) for one in others[:_MAX_LOOKUPS] if (miss := _miss_before(run, one)) and miss.ts > since]
    return [query for query in queries if not any(start <= query.ts <= end for start, end in fills)]


def _sources(written: Written) -> list[Lookup]:
    """The rows that the writer used before its write. If it used some after it missed the entry, only those count."""
    miss, run = _miss_before(written.run, written.event), written.run
    queries = [query for query in run.queries if query.ts <= written.event.ts and written.event.value != SECRET]
    since_miss = [query for query in queries if miss and query.ts >= miss.ts]
    if _is_binary(written.event):  # nothing but the order of events ties it to its rows
        queries = _not_for_other_entries(written, since_miss, miss.ts) if miss else []
    elif since_miss:
        queries = since_miss
    reads = [query for query in queries if not is_write(query) and not query.failed]
    lookups = [lookup for query in reversed(reads[-_MAX_LOOKUPS:]) for lookup in query_lookups(query)]
    lookups += [lookup for lookup in run_lookups(run) if is_write(lookup.query) and lookup.query in queries]
    return lookups[:_MAX_LOOKUPS]


def _is_binary(event: Cache) -> bool:
    return isinstance(event.value, str) and event.value.endswith(" bytes>")


def _is_markup(event: Cache) -> bool:
    content = event.value.get("content") if isinstance(event.value, dict) else event.value
    return isinstance(content, str) and "</" in content


class _Values:
    """The numbers and texts in something, to look for a cell of a row in."""

    def __init__(self, *values: Any) -> None:
        found = [(last_key(path).lower(), part) for value in values for path, part in leaves(value)]
        self._named = {(name, normalize(part)) for name, part in found}
        self._names = {name for name, _ in found}
        self._plain = {text for _, text in self._named}
        # A text in a field counts only if it is markup, but a reply or an entry may be just a sentence.
        texts = [part for name, part in found if isinstance(part, str) and ("<" in part or not name)]
        self._text = "\n".join(map(html.unescape, texts))

    def names(self, column: str) -> bool:
        return last_key(column).lower() in self._names

    def has(self, column: str, value: Any) -> bool:
        name, text = last_key(column).lower(), normalize(value)
        if name in self._names:
            return (name, text) in self._named
        if not is_scalar(value) or len(str(value)) < _SHORTEST_UNNAMED:
            return False
        if text in self._plain:
            return True
        in_markup = rf"(?<![\w.#/=-]){re.escape(str(value))}0*(?![\w/-]|\.\d)"
        return len(str(value)) >= _SHORTEST_IN_TEXT and re.search(in_markup, self._text) is not None

    def has_without(self, column: str, old: Any, new: Any) -> bool:
        """Whether it has the old value of a cell. Unless the field's name says what it is, it must lack the new one."""
        return self.has(column, old) and (self.names(column) or new is ABSENT or not self.has(column, new))


class _Entry:
    def __init__(self, case: Case, read: Cache, written: Written, sources: list[Lookup]) -> None:
        self._case, self._read, self._written, self._sources = case, read, written, sources
        self._reader = reader = Run.around(case.bundle, read)
        later = [event for event in reader.events if event.ts >= read.ts]
        sent = [DbQuery.params.of(one) for one in later if is_write(one)]
        sent += [one.request_body for one in later if isinstance(one, HttpClient)]
        self._passed_on = _Values(reader.response_body, *sent)
        self._read_anew = _Values(*(query.rows for query in reader.queries))
        self._content = self._passed_on if _is_binary(read) else _Values(read.value)
        if _is_markup(read) and cut_size(reader.response_body):  # it stands in the part of the page that was cut
            self._passed_on = self._content

    def stale_parts(self) -> Iterator[Stale]:
        until_read = Run(self._case.bundle, self._read)
        prefetch_changes(self._case, until_read, self._sources)
        rows: dict[RowId, tuple[Lookup, list[RowChange]]] = {}
        for lookup in self._sources:
            for change in reversed(changes_to(self._case, until_read, lookup)):
                if change.took_effect and lookup.query.end < change.committed_at < self._read.ts:
                    first, changes = rows.setdefault(change.row_id, (lookup, []))
                    if first is lookup and change.run != self._written.run:
                        changes.append(change)
        for lookup, changes in rows.values():
            if changes and isinstance(lookup.query, DbQuery):
                yield from self._of_row(lookup, lookup.query, changes)

    def _of_row(self, lookup: Lookup, query: DbQuery, changes: list[RowChange]) -> Iterator[Stale]:
        """`changes` are those to one row since the writer used it, the oldest first."""
        first, last, read, written = changes[0], changes[-1], self._read, self._written
        if not first.before:
            if last.after and (column := self._missing_from_list(lookup, query, last)):
                was_used = self._reader.failed or self._passed_on.has(column, query.rows[0][column])
                yield Stale(read, written, query, first, "inserted", column, None, last.after[column], was_used)
        elif not _was_used(query, first):
            return
        elif not last.after:
            for column, cell in first.before.items():
                if _is_label(column, cell) and self._holds(column, cell, ABSENT):
                    yield Stale(read, written, query, last, "deleted", column, cell, None, self._uses(column, cell))
                    return
        else:
            remaining = {normalize(cell) for cell in last.after.values()}
            for column in sorted(dict.fromkeys(column for change in changes for column in change.values), key=len):
                touching = [change for change in changes if column in change.values]
                old, new = touching[0].values[column][0], touching[-1].values[column][1]
                if old == _NOT_KNOWN:
                    old = _row_as_read(query, first).get(column, ABSENT)
                is_telling = old is not ABSENT and old != new and not is_volatile(column, old)
                if normalize(old) in remaining and not self._content.names(column):  # it may be of that other column
                    continue
                if is_telling and self._holds(column, old, new) and not self._read_anew.has(column, old):
                    was_used, current = self._uses(column, old), None if new is ABSENT else new
                    yield Stale(read, written, query, touching[-1], "updated", column, old, current, was_used)

    def _holds(self, column: str, old: Any, new: Any) -> bool:
        return self._is_the_value(old) or self._content.has_without(column, old, new)

    def _uses(self, column: str, old: Any) -> bool:
        return self._reader.failed or self._is_the_value(old) or self._passed_on.has(column, old)

    def _is_the_value(self, cell: Any) -> bool:
        """Whether the entry is just this cell. A short value could be anything, unless one query filled the entry."""
        is_only_source = len({lookup.query for lookup in self._sources}) == 1
        value = self._read.value
        is_same = isinstance(value, str | int | float) and normalize(value) == normalize(cell)
        return is_same and (is_only_source or len(str(cell)) >= _SHORTEST_UNNAMED)

    def _missing_from_list(self, lookup: Lookup, query: DbQuery, insert: RowChange) -> str | None:
        """Return a column by which the entry names every row of a list, but not a new row that belongs in it."""
        tested = {column for _, column in conditions(query)}
        is_plain = not _MORE_THAN_A_LIST.search(query.statement) and parsed(query).guarded == tested
        if not (is_plain and query.rows and query.row_count == len(query.rows) and insert.table == query.table.lower()):
            return None
        if not meets_conditions(RelevantWrite(insert, lookup, 0, is_latest=True, since_last_pass=True), insert.after):
            return None
        for column, cell in insert.after.items():
            cells = [row.get(column) for row in query.rows]
            names_all = all(_is_label(column, one) and self._content.has(column, one) for one in cells)
            if names_all and _is_label(column, cell) and not self._content.has(column, cell):
                return None if self._passed_on.has(column, cell) else column
        return None


def _row_as_read(query: DbQuery, change: RowChange) -> dict[str, Any]:
    return next((row for row in query.rows if change.key and change.key.items() <= row.items()), {})


def _is_label(column: str, cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) >= _SHORTEST_UNNAMED and not is_volatile(column, cell)


def _was_used(query: DbQuery, change: RowChange) -> bool:
    """Whether a query returned the changed row. Where not all of its rows are recorded, its conditions must do."""
    if is_write(query) or (query.row_count or 0) > len(query.rows):
        return True
    before = {column.lower(): normalize(cell) for column, cell in change.before.items()}
    for row in query.rows:
        cells = {label.rpartition(".")[2].lower(): normalize(cell) for label, cell in row.items()}
        key = [column.lower() for column in change.key if column.lower() in cells]
        if key and change.table == query.table.lower():
            if all(before.get(column) == cells[column] for column in key):
                return True
        elif not set(cells.values()).isdisjoint(before.values()):
            return True
    return False
