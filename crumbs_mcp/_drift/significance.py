"""The tests, the correction for making many of them, and the search for a change point."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

_EXACT_UP_TO = 600  # the product of the two sizes
_PLAUSIBLE = 3.67
"""Splits within this log-likelihood of the best one cover the true one in about 95% of simulated histories."""


@functools.lru_cache(maxsize=4096)
def fisher(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """The two-sided p-value of Fisher's exact test."""
    total = hits + other_hits

    def chance(count: int) -> float:
        ways = _log_choose(size, count) + _log_choose(other_size, total - count)
        return math.exp(ways - _log_choose(size + other_size, total))

    observed = chance(hits) * (1 + 1e-9)
    chances = map(chance, range(max(0, total - other_size), min(size, total) + 1))
    return min(1.0, sum(each for each in chances if each <= observed))


def mann_whitney(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p-value of the Mann-Whitney test: exact for small samples, ties included."""
    first, second = sorted((first, second), key=len)
    ties = Counter([*first, *second])
    size, total = len(first), len(first) + len(second)
    doubled_rank, below = {}, 0
    for value in sorted(ties):
        doubled_rank[value] = 2 * below + ties[value] + 1
        below += ties[value]
    observed = sum(doubled_rank[value] for value in first)
    if size * len(second) <= _EXACT_UP_TO:
        return _exact([doubled_rank[value] for value in ties.elements()], size, observed)
    spread = size * len(second) / 12 * (total + 1 - sum(n**3 - n for n in ties.values()) / (total * (total - 1)))
    distance = max(0, abs(observed - size * (total + 1)) - 1) / 2
    return math.erfc(distance / math.sqrt(2 * spread)) if spread > 0 else 1.0


def _exact(ranks: list[int], size: int, observed: int) -> float:
    """Count the subsets by their sum. A polynomial is one integer, with a field of `width` bits per coefficient."""
    subsets = math.comb(len(ranks), size)
    width = math.comb(len(ranks), min(size, len(ranks) // 2)).bit_length() + 1
    sums = [1] + [0] * size
    for rank in ranks:
        for taken in range(size, 0, -1):
            sums[taken] += sums[taken - 1] << rank * width
    field = (1 << width) - 1  # the remainder by this is the sum of the fields
    at_least, above = (sums[size] >> observed * width) % field, (sums[size] >> (observed + 1) * width) % field
    return min(1.0, 2 * min(at_least, subsets - above) / subsets)


def least_p(size: int, other_size: int) -> float:
    """The p-value of two samples that do not overlap, which no rank test can go below."""
    return min(1.0, 2 * math.exp(-_log_choose(size + other_size, size)) * (1 - 1e-9))


def leap(ordered: Sequence[float], top: int) -> float:
    """The chance of the gap below the `top` largest values if it is tenfold or more, else 1.

    Ranks cannot tell 3 ms against 4 ms from 3 ms against 2 s, so by them alone a rare operation could never be found
    slow. Even in a tail as heavy as 1/x, the k largest values are g times the next only with the chance g ** -k.
    """
    gap = ordered[-top] / ordered[-top - 1]
    return gap**-top if gap >= 10 and top >= 2 and len(ordered) - top >= 4 else 1.0


class Test(NamedTuple):
    """A p-value, the least that these observations could have given in any order, and a share of alpha."""

    p: float
    floor: float
    weight: float = 1.0


def holm(tests: Sequence[Test]) -> list[float]:
    """Adjusted p-values. As Tarone showed, a test that cannot reach a level takes no share of it."""
    order = sorted(range(len(tests)), key=lambda index: tests[index].p / tests[index].weight)
    waiting = sorted(((min(test.floor, test.p) / test.weight, test.weight) for test in tests), reverse=True)
    adjusted, competing, highest = [1.0] * len(tests), 0.0, 0.0
    for index in order:
        level = tests[index].p / tests[index].weight
        while waiting and waiting[-1][0] <= level:
            competing += waiting.pop()[1]
        adjusted[index] = highest = min(1.0, max(highest, level * competing, tests[index].p))
        competing -= tests[index].weight
    return adjusted


def change_point(marks: Sequence[bool]) -> tuple[int, int, int]:
    """Where the share of marks most likely rises: that index, and the first and last that are plausible."""
    before, size = [0, *accumulate(marks)], len(marks)
    total = before[-1]
    likelihoods = {
        split: _likelihood(before[split], split) + _likelihood(total - before[split], size - split)
        for split in range(1, size)
        if before[split] * (size - split) < (total - before[split]) * split
    } or {0: 0.0}
    best = max(likelihoods, key=likelihoods.__getitem__)
    plausible = [split for split, value in likelihoods.items() if value >= likelihoods[best] - _PLAUSIBLE]
    return best, plausible[0], plausible[-1]


def _likelihood(hits: int, size: int) -> float:
    return sum(count * math.log(count / size) for count in (hits, size - hits) if count)


def _log_choose(total: int, taken: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(taken + 1) - math.lgamma(total - taken + 1)
