"""Two requests that read a row and then wrote it, so that the second write wiped out the first."""

from collections.abc import Iterator

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.evidence import Evidence
from crumbs_mcp._analysis.labels import at
from crumbs_mcp._analysis.rows.changes import Change, filed_under
from crumbs_mcp._analysis.rows.lookups import of_query
from crumbs_mcp._analysis.rows.statements import parsed
from crumbs_mcp._analysis.rows.writers import change_text, other_run
from crumbs_mcp._analysis.runs import Run, runs
from crumbs_mcp._analysis.values import ABSENT, is_incidental, unpacked
from crumbs_mcp._analysis.writes import changed_values, row_name
from crumbs_mcp._bundles.event import Event
from crumbs_mcp._bundles.naming import is_write
from crumbs_mcp._index.keys import row_key
from crumbs_mcp._text import phrases
from crumbs_mcp._text.quoting import name, value

_ROWS = 20
_OVERLAP_SECONDS = 60


def detect(case: Case) -> Iterator[Evidence]:
    for run in runs(case):
        mine = [Change(run.bundle, row) for row in run.of_kind("db.row")[:_ROWS]]
        found = (evidence for change in mine if change.before and change.lasting for evidence in _of(case, run, change))
        if first := next(found, None):
            yield first


def _of(case: Case, run: Run, mine: Change) -> Iterator[Evidence]:
    key = mine.event.mapping("key")
    if not key or not mine.after:
        return
    filed = row_key(mine.row[0], *next(iter(key.items())))
    nearby = filed_under(case, run, filed, mine.event.ts + _OVERLAP_SECONDS, 50, run.operation.ts)
    row = row_name(mine.event.text("table"), key)
    for other in reversed([change for change in nearby if change.row == mine.row and change.lasting and change.before]):
        first, second = sorted((mine, other), key=lambda change: change.event.ts)
        read, column = _read_before(second, first), _wiped(first, second)
        if not (read and column):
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


def _read_before(second: Change, first: Change) -> Event | None:
    """The second writer's last read of the row, if that came before the first one's write."""
    reads = [
        query
        for query in second.run.queries
        if not is_write(query) and query.ts < second.query.ts and query.number("row_count") != 0
        if any(
            lookup.table == second.row[0] and lookup.where and lookup.matches(first.before)
            for lookup in of_query(query)
        )
    ]
    return reads[-1] if reads and reads[-1].ts < max(first.event.ts, _committed(first)) else None


def _committed(change: Change) -> float:
    commits = (e for e in change.run.of_kind("db.query") if e.text("operation") == "COMMIT" and e.ts >= change.query.ts)
    return next((commit.ts for commit in commits), 0)


def _wiped(first: Change, second: Change) -> str | None:
    """A column that the first write changed and the second set anew, without regard to what was there."""
    statement = parsed(second.query)
    for path, (_, now) in changed_values(first.event).items():
        column = path.partition(".")[0].partition("[")[0]
        set_again = path in changed_values(second.event) or (column.lower() in statement.assigned and "." not in path)
        careful = column.lower() in statement.adjusted | statement.guarded
        if set_again and not careful and now is not ABSENT and not is_incidental(path, None):
            return column
    return None
