"""How much each line of a failed log is worth to a reader who asks why it failed.

The rules are those of a person with a long log: find the step that failed, read its end, and read on from each error
in it; skip what repeats and what is routine.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.parsing.log_signs import Sign

_STRENGTH = {Sign.ERROR: 1.0, Sign.FALLOUT: 0.45, Sign.HINT: 0.25}
_RED = 0.3
_IN_OTHER_STEP = 0.3
_REPEAT_POWER = 0.7
_ROUTINE = 0.3
# The last line of the step that failed is worth this, and one that lies so many tokens before it half as much.
_TAIL, _TAIL_TOKENS = 0.8, 900
_END_OF_LOG = 0.1
# However many errors a step has, its first few and its last lines are shown.
_FIRST_ERRORS, _LAST_LINES, _SURE = 3, 3, 1.5
# The part of its worth that a line hands on to the next, and to the one before it.
_ONWARD = {Sign.ROUTINE: 0.3, Sign.FRAME: 0.65}
_ONWARD_OTHERWISE, _BACKWARD = 0.88, 0.5
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\d+")


class Row(NamedTuple):
    """A line that is not blank."""

    event: Event
    text: str
    """What the program wrote."""
    shown: str
    """That, with its prefix or with the other fields of its record."""
    sign: Sign
    red: bool
    size: int
    """About the tokens that it takes to show."""
    names_exception: bool = False


class Weights(NamedTuple):
    blame: list[float]
    """How strongly each line itself speaks of the failure; 1 for the first error of its shape in the failed step."""
    worth: list[float]
    """That, with what it gets from the lines around it and from lying near the end."""


def shape(text: str) -> str:
    """Equal for lines that differ only in numbers."""
    return _VARYING.sub("", text[:200])


def weigh(rows: Sequence[Row]) -> Weights:
    steps = _failed_steps(rows)
    blame = _blame(rows, steps)
    tail = [0.0] * len(rows)
    each = _TAIL / len(steps) ** 0.5
    for step, height in [(range(len(rows)), _END_OF_LOG), *((step, each) for step in steps)]:
        tokens = 0.0
        for index in reversed(step):
            tail[index] = max(tail[index], height / (1 + (tokens / _TAIL_TOKENS) ** 2))
            tokens += rows[index].size * (_ROUTINE if rows[index].sign == Sign.ROUTINE else 1)
    onward = _spread(blame, (0 if r.sign >= Sign.COMMAND else _ONWARD.get(r.sign, _ONWARD_OTHERWISE) for r in rows))
    backward = _spread(blame[::-1], [_BACKWARD] * len(rows))[::-1]
    worth = [
        (max(after, before) + end) * (_ROUTINE if row.sign == Sign.ROUTINE else 1)
        for row, after, before, end in zip(rows, onward, backward, tail, strict=True)
    ]
    for step in steps:
        if rows[step[0]].sign == Sign.COMMAND:
            worth[step[0]] = max(worth[step[0]], each)
    errors = (index for step in steps for index in step if blame[index] >= 1)
    for index in (*islice(errors, _FIRST_ERRORS), *steps[0][-_LAST_LINES:]):
        if rows[index].sign != Sign.ROUTINE:
            worth[index] = max(worth[index], _SURE)
    return Weights(blame, worth)


def _failed_steps(rows: Sequence[Row]) -> list[range]:
    """From each verdict of failure back to where its step began. Without one, the whole log counts as the step."""
    steps, start = [], 0
    for index, row in enumerate(rows):
        if row.sign == Sign.COMMAND:
            start = index
        elif row.sign in (Sign.STEP_PASSED, Sign.STEP_FAILED):
            if row.sign == Sign.STEP_FAILED:
                steps.append(range(start, index + 1))
            start = index + 1
    return steps or [range(len(rows))]


def _blame(rows: Sequence[Row], steps: list[range]) -> list[float]:
    failed = {index for step in steps for index in step}
    blame = [0.0] * len(rows)
    seen: Counter[tuple[str, bool]] = Counter()
    for index, row in enumerate(rows):
        if own := _STRENGTH.get(row.sign, 0) + _RED * (row.red and row.sign < Sign.COMMAND):
            seen[key := (shape(row.text), index in failed)] += 1
            blame[index] = own * (1 if index in failed else _IN_OTHER_STEP) / seen[key] ** _REPEAT_POWER
    return blame


def _spread(values: list[float], shares: Iterable[float]) -> list[float]:
    """Each value, or its share of the result before it if that is more."""
    spread, carried = [], 0.0
    for value, share in zip(values, shares, strict=True):
        spread.append(carried := max(value, carried * share))
    return spread
