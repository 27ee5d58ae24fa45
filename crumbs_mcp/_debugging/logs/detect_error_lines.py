"""The lines of a failed log, or of a failed command's output, that say why it failed."""

import heapq
import re
from collections.abc import Iterator

from crumbs_core.parsing.log_signs import Sign
from crumbs_mcp._debugging.logs.reading import Output, outputs
from crumbs_mcp._debugging.logs.weights import shape
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import times
from crumbs_mcp._render.quoting import quote

_FINDINGS = 3
_LEAST_BLAME = 0.5
_NEIGHBOURS = 3
_EXCEPTION_MERIT = 1.2
# Headings and tallies mark an error, and leave it to another line to say what it is.
_SAYS_LITTLE = re.compile(
    r"^Traceback|^_{3}|:$|^\W*(?:\w+\b\W*){0,2}$|\b\d+ (?:tests? )?(?:fail|error|pass)|(?i:tests?(?: run)?:? +\d)"
    r"|^\S+ exited with code|: Failed with result|^\s*\+ CategoryInfo"
)


def detect(case: Case) -> Iterator[Evidence]:
    for output in case.derived(outputs):
        if output.failed and not output.outshone:
            for rank, index in enumerate(_telling(output)):
                row = output.rows[index]
                line, same = row.event, shape(row.text)
                others = (its.event for its in output.rows if its.sign == row.sign and shape(its.text) == same)
                alike = list({other.seq: other for other in others if other is not line}.values())
                yield Evidence(
                    f"Line {line.number('line'):.0f}: {quote(row.text, 100 if rank else 200)}{times([line, *alike])}",
                    82 - rank,
                    [line, *alike],
                    explains=[output.owner] if output.owner and not rank else [],
                )


def _telling(output: Output) -> list[int]:
    """The errors of most blame, one for each place and shape. The first error of a step tends to cause the others."""
    rows, blame = output.rows, output.weights.blame
    # Without a verdict the log is one long step, and an early error may have been overcome.
    order = -1 if any(row.sign == Sign.STEP_FAILED for row in rows) else 1

    def merit(index: int) -> tuple[float, int]:
        red_aside = min(blame[index], 1)
        if rows[index].names_exception:
            return red_aside * _EXCEPTION_MERIT, order * index
        return red_aside * (0.5 if _SAYS_LITTLE.search(rows[index].text[:200]) else 1), order * index

    suspects = [i for i, row in enumerate(rows) if blame[i] >= _LEAST_BLAME and row.sign == Sign.ERROR]
    chosen: list[int] = []
    for index in heapq.nlargest(50, suspects, key=merit):
        apart = all(abs(index - at) > _NEIGHBOURS and shape(rows[index].text) != shape(rows[at].text) for at in chosen)
        if apart and (not chosen or merit(index)[0] > 0.5):
            chosen.append(index)
    return chosen[:_FINDINGS]
