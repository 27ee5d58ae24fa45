"""The lines of a log or of a command's output, as they stand: of a failure as many as fit, else only the last."""

import heapq
import re
from collections.abc import Iterator

from crumbs_core.parsing.log_signs import Sign
from crumbs_mcp._debugging.logs.reading import Output, outputs
from crumbs_mcp._debugging.logs.weights import Row
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import gutter

_OF_A_HEALTHY_RUN = 5
_BESIDE_BETTER_EVIDENCE = 25
_SHORTEST_LINE_TOKENS = 5
_SHOWN_IN_FULL = 5
_FULL_LENGTH = 600
_START = re.compile(r"(?:\s*\S){0,120}\S{0,8}")


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    for output in case.derived(outputs):
        if output.failed or output.in_doubt:
            lines = _of_failure(output, case.budget.tokens // _SHORTEST_LINE_TOKENS)
        else:
            last = output.last_rows(_OF_A_HEALTHY_RUN)
            lines = [Line(_quoted(row, False), 40 + place, [row.event.seq]) for place, row in enumerate(last)]
        what = "Log" if output.owner is None or output.owner.kind == "span" else "Output"
        doubt = " that does not say how it ended" if output.owner and output.owner.status == "unknown" else ""
        last_number = max(line.number("line") or 0 for line in (output.lines[0], output.lines[-1]))
        yield Section(80, f"{what}{doubt}, by line number (last: {last_number:.0f}):", lines)


def _of_failure(output: Output, most: int) -> list[Line]:
    rows, (blame, worth) = output.rows, output.weights
    with_text = (index for index in reversed(range(len(rows))) if rows[index].text.strip())
    best = heapq.nlargest(_BESIDE_BETTER_EVIDENCE if output.outshone else most, with_text, key=worth.__getitem__)
    in_full = [index for index in best if rows[index].sign == Sign.ERROR and blame[index] >= 1][:_SHOWN_IN_FULL]
    base = 15 if output.outshone else 30
    return [
        Line(_quoted(rows[index], index in in_full), base + 20 * worth[index], [rows[index].event.seq])
        for index in sorted(best)
    ]


def _quoted(row: Row, in_full: bool) -> str:
    """A line's start; of one that carriage returns redrew, also what a terminal showed in the end."""
    text = row.shown
    start = _START.match(text[: 4 * _FULL_LENGTH])
    limit = max(start.end() if start else 0, _FULL_LENGTH * in_full)
    if len(text) > limit and text.rfind("\r") > 0:
        last = text.rpartition("\r")[2][:limit]
        text = f"{text[:limit]}…\r{last}" if text.rfind("\r") > limit else text[: text.rfind("\r") + 1] + last
        limit = len(text)
    return gutter(f"{row.event.number('line'):.0f}", text.replace("\r", " "), limit)
