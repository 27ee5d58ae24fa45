"""Two requests that read a row and then wrote it, so that the second write wiped out the first."""

from collections.abc import Iterator
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.keys import row_key
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.baseline.profile import table_and_column
from crumbs_mcp._debugging.rows.changes import Change, filed_under
from crumbs_mcp._debugging.rows.lookups import of_query
from crumbs_mcp._debugging.rows.places import own_place, places
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._debugging.rows.writers import change_text, other_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, row_name
from crumbs_mcp._render.quoting import name, value
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, is_incidental, loosely, number_in, unpacked
from crumbs_mcp._runs.writes import changed_values

_ROWS = 20
_OVERLAP_SECONDS = 60


def detect(case: Case) -> Iterator[Evidence]:
    for run in case.runs:
        mine = [Change(run.bundle, row) for row in run.of_kind("db.row")[:_ROWS]]
        found = (evidence for change in mine if change.before and change.lasting for evidence in _of(case, run, change))
        if first := next(found, None):
            yield first


def _of(case: Case, run: Run, mine: Change) -> Iterator[Evidence]:
    key = mine.event.mapping("key")
    if not key or not mine.after:
        return
    table, (column, held) = mine.row[0], next(iter(key.items()))
    keys = [row_key(home, table, column, held) for home in places(case, mine.query, table)]
    nearby = filed_under(case, run, mine.query, keys, mine.event.ts + _OVERLAP_SECONDS, 50, run.operation.ts)
    row = row_name(mine.event.text("table"), key)
    for other in reversed([change for change in nearby if change.row == mine.row and change.lasting and change.before]):
        first, second = sorted((mine, other), key=lambda change: change.event.ts)
        column = _wiped(first, second)
        read = _read_before(second, first, column) if column else None
        if not read:
            continue
        was, theirs, final = (
            value(unpacked(image.get(column)), 120) for image in (first.before, first.after, second.after)
        )
        details = [
            f"The other is {other_run(case, run, other.run, other.event)}: {change_text(other)}",
            f"This one {change_text(mine)}",
        ]
        if second is mine:
            title = (
                f"Lost update: this run read {name(column)} of {row} as {was}{at(read)} {phrases.cite([read.seq])}, "
                f"a concurrent request set it to {theirs}, and this run then overwrote that with {final}"
            )
        else:
            title = (
                f"Lost update: this run set {name(column)} of {row} to {theirs}, "
                f"and a concurrent request that had read {was} before that overwrote it with {final}"
            )
        events = [mine.query, mine.event, *([read] if second is mine else [])]
        yield Evidence(title, 84, events, details, tells=[other], apart=True)


def _read_before(second: Change, first: Change, column: str) -> Event | None:
    """Return the second writer's last read of the column, if that gave what was there before the first write."""
    table = second.row[0]
    reads = [
        query
        for query in second.run.queries
        if not is_write(query) and query.ts < second.query.ts and query.number("row_count") != 0
        if own_place(query, table) == own_place(second.query, table) and _may_read(query, table, column)
        if any(lookup.table == table and lookup.where and lookup.matches(first.before) for lookup in of_query(query))
    ]
    if not reads or reads[-1].ts >= first.committed:
        return None
    # A read that began earlier may have waited for the first writer's lock, and then have seen its value.
    seen = _values_read(reads[-1], table, column)
    if not seen:
        return reads[-1] if reads[-1].end < first.committed else None
    return reads[-1] if _form(first.before.get(column)) in map(_form, seen) else None


def _may_read(query: Event, table: str, column: str) -> bool:
    if query.mappings("rows"):
        return bool(_values_read(query, table, column))
    mentioned = parsed(query).mentioned
    return mentioned is None or column.lower() in mentioned


def _values_read(query: Event, table: str, column: str) -> list[Any]:
    return [
        held
        for row in query.mappings("rows")
        for label, held in row.items()
        if [part.lower() for part in table_and_column(query, label)] == [table, column.lower()]
    ]


def _form(held: Any) -> Any:
    held = unpacked(held)
    return held if isinstance(held, dict | list) else loosely(held)


def _wiped(first: Change, second: Change) -> str:
    """Return a column that the first write changed and the second set without regard to what was there, if any."""
    statement = parsed(second.query)
    careful = statement.adjusted | statement.guarded | statement.computed
    for path, (_, now) in changed_values(first.event).items():
        column = path.partition(".")[0].partition("[")[0]
        given = (
            column.lower() in statement.assigned if statement.assigned else second.query.text("operation") != "UPDATE"
        )
        set_again = path in changed_values(second.event) or "." not in path
        # Two counts that end at one number have lost a step, but two writes of one text have lost nothing.
        agree = second.after.get(column) == first.after.get(column) and number_in(now) is None and path == column
        matters = now is not ABSENT and not is_incidental(path, None) and not agree
        if given and set_again and matters and column.lower() not in careful:
            return column
    return ""
