"""An earlier request that removed or spoiled a row which this run needed."""

import re
from collections.abc import Iterator
from typing import Any

from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._debugging.rows.history import Bearing, history
from crumbs_mcp._debugging.rows.statements import conditions
from crumbs_mcp._debugging.rows.writers import findings_of, writer_lines
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render.labels import at, label, row_name, statement
from crumbs_mcp._render.quoting import name
from crumbs_mcp._runs.run import Run, split_url
from crumbs_mcp._runs.values import last_key, loosely
from crumbs_mcp._runs.writes import changed_values, emptied

_CONSIDERED = 6
_PER_RUN = 2
_SERIOUS = 70


def detect(case: Case) -> Iterator[Evidence]:
    for run in [] if case.focus else case.runs:
        bearings = [bearing for bearing in history(case, run) if bearing.latest and bearing.lookup.where]
        titled = [(bearing, title) for bearing in bearings[:_CONSIDERED] if (title := _title(case, run, bearing))]
        for (bearing, title), *_ in groups(titled, lambda item: item[0].change.run)[:_PER_RUN]:
            query, change = bearing.lookup.query, bearing.change
            details = writer_lines(case, run, change) + ([statement(query)] if bearing.lookup.in_vain else [])
            yield Evidence(title, 77, [query], details, tells=[change], apart=True)


def _title(case: Case, run: Run, bearing: Bearing) -> str | None:
    change, query = bearing.change, bearing.lookup.query
    row = row_name(change.event.text("table"), change.event.mapping("key"))
    if (
        change.committed > query.end
        or change.event.ts > query.ts
        or (run.operation.kind == "test" and change.bundle is not run.bundle)
    ):
        return None
    if change.lasting and not change.after:
        # To ask for what one has deleted, and be refused, is how it should be.
        same_path = split_url(run.operation.text("url"))[0].startswith(split_url(change.run.operation.text("url"))[0])
        unusual = any(difference.event is query for difference in differences(case, run))
        if bearing.lookup.in_vain and _would_match(bearing) and (run.failed or (not same_path and unusual)):
            return f"{label(query)} found no row{at(query)}: {row} had been deleted"
        return None
    if run.failed and change.lasting and change.before:
        named = [path for path in changed_values(change.event) if _in_crash(run, last_key(path))]
        if paths := [path for path in emptied(change.event) if path in named] or (named if bearing.fresh else []):
            writer = "another request" if change.run.operation.kind == "http.server" else "other code"
            return f"{name(paths[0])} of {row}, which the failing code uses, had been changed by {writer}"
    lone_new_row = change.lasting and not change.before and query.number("row_count") == 1
    if (run.failed or (bearing.fresh and run.passed and not lone_new_row)) and bearing.weight >= 4:
        serious = [found for found in findings_of(case, change.run) if found.score >= _SERIOUS]
        if any({change.event, change.query} & set(found.events) for found in serious):
            return f"The last write to {row}, which {label(query)} reads, went wrong"
    return None


def _would_match(bearing: Bearing) -> bool:
    """Tell whether the deleted row met all that the query compares for equality, not only what identifies it."""
    lookup = bearing.lookup
    asked: dict[str, list[Any]] = {}
    for (table, column), values in conditions(lookup.query):
        if table == lookup.table:
            asked.setdefault(column, []).extend(values)
    row = {column.lower(): held for column, held in bearing.change.before.items()}
    return all(loosely(row[column]) in map(loosely, values) for column, values in asked.items() if column in row)


def _in_crash(run: Run, word: str) -> bool:
    return re.search(rf"\b{re.escape(word.lower())}\b", run.crash_words) is not None
