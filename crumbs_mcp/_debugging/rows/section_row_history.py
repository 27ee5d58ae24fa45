"""What other requests did to this run's rows, as far as no finding tells it."""

from collections.abc import Iterator

from crumbs_mcp._debugging.baseline.differences import differences
from crumbs_mcp._debugging.rows.caches import builder, unread_history
from crumbs_mcp._debugging.rows.changes import Change
from crumbs_mcp._debugging.rows.history import history, writer_of
from crumbs_mcp._debugging.rows.repeats import original
from crumbs_mcp._debugging.rows.writers import change_text, findings_of, other_run, troubles
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section, told
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render.layout import Line
from crumbs_mcp._runs.run import Run

_WRITERS_PER_2000_TOKENS = 3
_CANDIDATES = 8
_CHANGES_PER_WRITER = 3


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    already = told(evidence)
    for run in case.runs:
        weights = {change: weight for change, weight in _weights(case, run).items() if change not in already}
        ranked = sorted(weights, key=lambda change: (-weights[change], -change.event.ts))
        writers = groups(ranked, lambda change: change.run)[:_CANDIDATES]
        worth = {group[0].run: weights[group[0]] + 4 * bool(findings_of(case, group[0].run)) for group in writers}
        writers.sort(key=lambda group: -worth[group[0].run])
        most = max(_WRITERS_PER_2000_TOKENS, _WRITERS_PER_2000_TOKENS * case.budget.tokens // 2000)
        lines = []
        for group in sorted(writers[:most], key=lambda group: -group[0].event.ts):
            lines += _writer(case, run, group, 48 + 2.5 * worth[group[0].run])
        yield Section(50, "Changes to these rows by other runs:", lines)
        yield Section(55, None, list(_related(case, run, evidence)))


def _weights(case: Case, run: Run) -> dict[Change, float]:
    weights = {b.change: b.weight for b in [*unread_history(case, run), *history(case, run)] if b.weight > 0}
    for difference in differences(case, run)[:6]:
        if (writer := writer_of(case, run, difference)) and (writer.before or writer in weights):
            weights[writer] = max(weights.get(writer, 0), 2) + difference.weight
    return weights


def _writer(case: Case, run: Run, changes: list[Change], priority: float) -> list[Line]:
    first = changes[0]
    head = Line(f"  {other_run(case, run, first.run, first.event)}: {change_text(first)}", priority)
    more = [f"and {change_text(change)}" for change in changes[1:_CHANGES_PER_WRITER]]
    details = [*more, *troubles(case, first.run)]
    return [head, *(Line(f"    {text}", priority - 2 - place, (), head) for place, text in enumerate(details))]


def _related(case: Case, run: Run, evidence: list[Evidence]) -> Iterator[Line]:
    if (first := original(case, run)) and first not in told(evidence):
        yield Line(f"An identical request came before: {other_run(case, run, first)}", 62)
    if not run.queries and not evidence and (source := builder(case, run)):
        yield Line(f"It made no query. The last run that read for this reply was {other_run(case, run, source)}", 62)
