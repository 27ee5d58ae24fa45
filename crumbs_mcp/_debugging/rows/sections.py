"""Lists what other runs did to this run's rows, as far as no finding reports it."""

from collections.abc import Iterator

from crumbs_mcp._debugging.caches.writers import writers as cache_writers
from crumbs_mcp._debugging.rows.caches import cache_filler
from crumbs_mcp._debugging.rows.changes import RowChange
from crumbs_mcp._debugging.rows.repeats import earlier_duplicate
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._debugging.rows.wording import change_text, other_run_text, problem_lines
from crumbs_mcp._debugging.rows.writer_ranking import RankedWriter, ranked_writers
from crumbs_mcp._debugging.rows.writers import explain_change, other_run
from crumbs_mcp._findings.finding import reported
from crumbs_mcp._render.labels import at, row_name
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import Priority, Section
from crumbs_mcp._render.quoting import value
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import SECRET, scalars

_MAX_WRITERS = 3
_ROWS_SHOWN = 2
_MAX_CHANGES_PER_WRITER = 3


def sections(page: Page) -> Iterator[SectionBody]:
    """A request holds the events of those that it called, so what the first has listed is not listed again."""
    listed = reported(page.findings)
    items: list[SectionLine] = []
    related: dict[str, None] = {}
    for run in page.case.runs:
        writers = ranked_writers(page.case, run, listed)[: page.scaled(_MAX_WRITERS)]
        writers.sort(key=lambda writer: -writer.changes[0].event.ts)
        listed.update(change for writer in writers for change in writer.changes)
        items += [_writer_item(page, run, writer) for writer in writers]
        related |= dict.fromkeys(_related_runs(page, run))
    yield SectionBody(Section.ROW_HISTORY, "Changes to these rows by other runs:", items)
    yield SectionBody(Section.RELATED_RUNS, None, [SectionLine(Priority.RELATED_RUN, text) for text in related])


def _writer_item(page: Page, run: Run, writer: RankedWriter) -> SectionLine:
    first, *others = writer.changes[:_MAX_CHANGES_PER_WRITER]
    facts = explain_change(page.case, run, first)
    text = f"  {other_run_text(facts.made_by, page)}: {_change_text(run, first)}"
    details = [*(f"and {_change_text(run, change)}" for change in others), *problem_lines(facts.problems, page)]
    return SectionLine(Priority.ROW_WRITER, text, weight=writer.weight, details=details)


def _change_text(run: Run, change: RowChange) -> str:
    """Of a new row, only the columns that this run asked for are given, and none if its steps show them."""
    queries = [query for query in run.queries if change.table in parsed(query).tables]
    if not (queries and change.key and change.took_effect and not change.before):
        return change_text(change)
    read = (row for query in queries if query.table == change.event.table for row in query.rows[:_ROWS_SHOWN])
    text = f"inserted into {row_name(change.event.table, change.key)}"
    if not any(change.key.items() <= row.items() for row in read):
        named = [parsed(query).mentioned for query in queries]
        used = {
            column: cell
            for column, cell in change.after.items()
            if column not in change.key and any(columns is None or column.lower() in columns for columns in named)
        }
        text += f": {value(used, 300)}" if used else ""
    return text + at(change.query)


def _related_runs(page: Page, run: Run) -> Iterator[str]:
    duplicate = earlier_duplicate(page.case, run)
    only_secrets = {given for _, given in scalars(run.input)} == {SECRET}  # which all look alike
    if duplicate and not only_secrets and duplicate not in reported(page.findings):
        yield f"An identical request came before: {other_run_text(other_run(run, duplicate), page)}"
    if not (run.queries or page.findings or cache_writers(page.case)) and (filler := cache_filler(page.case, run)):
        reader = other_run_text(other_run(run, filler), page)
        yield f"It made no query. The last run that read for this reply was {reader}"
