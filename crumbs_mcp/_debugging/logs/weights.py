"""How relevant each line of a failed log is to a reader who asks why it failed.

The rules are those of a person with a long log: find the step that failed, read its end, read on from each error in it,
and skip what repeats or is routine. The constants were fitted on the LogChunks data set.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from crumbs_core.model.kinds import Log
from crumbs_core.parsing.log_signs import Sign, line_shape

_SEVERITY = {Sign.ERROR: 1.0, Sign.FALLOUT: 0.45, Sign.HINT: 0.25}
_RED_BONUS = 0.3
_OTHER_STEP_FACTOR = 0.3
_REPEAT_POWER = 0.7
_ROUTINE_FACTOR = 0.3
# The last line of the step that failed gets this relevance, and a line so many tokens before it gets half as much.
_STEP_END, _HALVING_TOKENS = 0.8, 900
_LOG_END = 0.1
# However many errors a step has, its first few and its last lines are relevant enough to be shown.
_FIRST_ERRORS, _LAST_LINES, _ALWAYS_SHOWN = 3, 3, 1.5
# The share of its relevance that a line passes to the next line, and to the line before it.
_FORWARD_SHARES = {Sign.ROUTINE: 0.3, Sign.FRAME: 0.65}
_FORWARD_SHARE, _BACKWARD_SHARE = 0.88, 0.5
_LONGEST_QUOTED, _CHARACTERS_PER_TOKEN, _GUTTER_TOKENS = 135, 4, 4


class OutputLine(NamedTuple):
    """A line that is not blank."""

    record: Log
    text: str
    """What the program wrote."""
    full_text: str
    """The text with its prefix, or with the other fields of its record."""
    sign: Sign
    names_exception: bool = False


class Weights(NamedTuple):
    severity: list[float]
    """How strongly each line itself signals the failure. The first error of its shape in the failed step has 1."""
    relevance: list[float]
    """The severity, plus what a line gets from the lines around it and from being near the end."""


def weigh(lines: Sequence[OutputLine]) -> Weights:
    steps = _failed_steps(lines)
    severity = _severity(lines, steps)
    step_end = _STEP_END / len(steps) ** 0.5
    nearness = _nearness_to_ends(lines, [(range(len(lines)), _LOG_END), *((step, step_end) for step in steps)])
    forward = _spread(severity, map(_forward_share, lines))
    backward = _spread(severity[::-1], [_BACKWARD_SHARE] * len(lines))[::-1]
    relevance = [
        (max(after, before) + near) * _routine_factor(line)
        for line, after, before, near in zip(lines, forward, backward, nearness, strict=True)
    ]
    for step in steps:
        if lines[step[0]].sign == Sign.COMMAND:
            relevance[step[0]] = max(relevance[step[0]], step_end)
    errors = (index for step in steps for index in step if severity[index] >= 1)
    for index in (*islice(errors, _FIRST_ERRORS), *steps[0][-_LAST_LINES:]):
        if lines[index].sign != Sign.ROUTINE:
            relevance[index] = max(relevance[index], _ALWAYS_SHOWN)
    return Weights(severity, relevance)


def _failed_steps(lines: Sequence[OutputLine]) -> list[range]:
    """Return the lines of each step that is reported as failed. If none is, the whole log counts as one."""
    steps, start = [], 0
    for index, line in enumerate(lines):
        if line.sign == Sign.COMMAND:
            start = index
        elif line.sign in (Sign.STEP_PASSED, Sign.STEP_FAILED):
            if line.sign == Sign.STEP_FAILED:
                steps.append(range(start, index + 1))
            start = index + 1
    return steps or [range(len(lines))]


def _severity(lines: Sequence[OutputLine], steps: list[range]) -> list[float]:
    failed = {index for step in steps for index in step}
    severity = [0.0] * len(lines)
    seen: Counter[tuple[str, bool]] = Counter()
    for index, line in enumerate(lines):
        own = _SEVERITY.get(line.sign, 0)
        if line.record.red and line.sign < Sign.COMMAND:
            own += _RED_BONUS
        if own:
            key = line_shape(line.text), index in failed
            seen[key] += 1
            severity[index] = own * (1 if index in failed else _OTHER_STEP_FACTOR) / seen[key] ** _REPEAT_POWER
    return severity


def _nearness_to_ends(lines: Sequence[OutputLine], ends: list[tuple[range, float]]) -> list[float]:
    """Return what each line gets from the ends of some ranges, each given with the relevance of its last line."""
    nearness = [0.0] * len(lines)
    sizes = [_tokens(line) * _routine_factor(line) for line in lines]
    for indexes, at_end in ends:
        tokens = 0.0
        for index in reversed(indexes):
            nearness[index] = max(nearness[index], at_end / (1 + (tokens / _HALVING_TOKENS) ** 2))
            tokens += sizes[index]
    return nearness


def _tokens(line: OutputLine) -> int:
    return min(len(line.full_text), _LONGEST_QUOTED) // _CHARACTERS_PER_TOKEN + _GUTTER_TOKENS


def _routine_factor(line: OutputLine) -> float:
    return _ROUTINE_FACTOR if line.sign == Sign.ROUTINE else 1


def _forward_share(line: OutputLine) -> float:
    """Relevance does not pass the start or the end of a step."""
    return 0 if line.sign >= Sign.COMMAND else _FORWARD_SHARES.get(line.sign, _FORWARD_SHARE)


def _spread(values: list[float], shares: Iterable[float]) -> list[float]:
    """Return each value, or its share of the result before it if that is more."""
    spread, carried = [], 0.0
    for value, share in zip(values, shares, strict=True):
        carried = max(value, carried * share)
        spread.append(carried)
    return spread
