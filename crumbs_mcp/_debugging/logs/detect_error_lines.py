"""The lines of a failed log, or of a failed command's output, that say why it failed."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_core.model.kinds import (
    Log,
)
from crumbs_core.parsing.log_signs import Sign, line_shape
from crumbs_mcp._debugging.logs.output import LogOutput, outputs
from crumbs_mcp._debugging.logs.weights import OutputLine
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule

_STRENGTHS = (1, 0.5, 0)
"""Of the first, second and third finding in one output. It gets no more."""
_MIN_SEVERITY = 0.5
_MAX_CANDIDATES = 50
_NEIGHBOURS = 3
_EXCEPTION_FACTOR, _VAGUE_FACTOR = 1.2, 0.5
# Headings and tallies mark an error, and leave it to another line to say what it is.
_VAGUE = re.compile(
    r"^Traceback|^_{3}|:$|^\W*(?:\w+\b\W*){0,2}$|\b\d+ (?:tests? )?(?:fail|error|pass)|(?i:tests?(?: run)?:? +\d)"
    r"|^\S+ exited with code|: Failed with result|^\s*\+ CategoryInfo"
)


@dataclass(frozen=True)
class ErrorLine:
    line: float | None
    text: str
    is_first: bool
    """Whether it is the most telling error of its output."""
    count: int


def detect(case: Case) -> Iterator[Finding]:
    for output in case.derived(outputs):
        if not output.failed or output.has_structured_failure:
            continue
        for place, (line, strength) in enumerate(zip(_main_errors(output), _STRENGTHS, strict=False)):
            records = _records_like(output, line)
            facts = ErrorLine(line.record.line, line.text, place == 0, case.bundle.count(records))
            explains = [output.owner] if output.owner and facts.is_first else []
            yield Finding(Rule.ERROR_LINE, facts, records, strength=strength, explains=explains)


def _main_errors(output: LogOutput) -> list[OutputLine]:
    """Return the most severe errors, one for each place and shape."""
    lines, severity = output.lines, output.weights.severity
    # The first error of a step tends to cause the others. In a log without steps, an early one may have been overcome.
    prefer_early = any(line.sign == Sign.STEP_FAILED for line in lines)

    def merit(index: int) -> float:
        return min(severity[index], 1) * _specificity(lines[index])

    def is_like(one: int, other: int) -> bool:
        return abs(one - other) <= _NEIGHBOURS or line_shape(lines[one].text) == line_shape(lines[other].text)

    errors = [index for index, line in enumerate(lines) if line.sign == Sign.ERROR and severity[index] >= _MIN_SEVERITY]
    chosen: list[int] = []
    for index in heapq.nlargest(_MAX_CANDIDATES, errors if prefer_early else reversed(errors), key=merit):
        if not chosen or (merit(index) > _VAGUE_FACTOR and not any(is_like(index, other) for other in chosen)):
            chosen.append(index)
    return [lines[index] for index in chosen]


def _specificity(line: OutputLine) -> float:
    if line.names_exception:
        return _EXCEPTION_FACTOR
    return _VAGUE_FACTOR if _VAGUE.search(line.text[:200]) else 1


def _records_like(output: LogOutput, line: OutputLine) -> list[Log]:
    """Return the line's record, and then the others that have a line of the same shape."""
    wanted = line_shape(line.text)
    alike = (other.record for other in output.lines if other.sign == line.sign and line_shape(other.text) == wanted)
    return list(dict.fromkeys([line.record, *alike]))
