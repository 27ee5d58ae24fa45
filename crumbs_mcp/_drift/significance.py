"""The statistical tests, the correction for making many of them, and the search for a change point.

`fisher` and `mann_whitney` are tested against scipy.stats, but do not call it: importing it takes longer than a whole
check for drift, each call is several times slower, and with ties it can only sample a small test's exact p-value.
"""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

ROUNDING_ERROR = 1e-9
_MAX_EXACT_PAIRS = 600

# Fitted on the TrainTicket cases that docs/drift.md reports.
_MIN_GAP_RATIO = 10
_MIN_ABOVE_GAP, _MIN_BELOW_GAP = 2, 4

# Fitted on simulated histories like those that docs/drift.md reports, so that the range covers 95% of true onsets.
_ONSET_LOG_LIKELIHOOD_MARGIN = 3.67


class TestResult(NamedTuple):
    p: float
    smallest_p: float
    """The smallest p-value that the same observations could have given, however they fell into the two samples."""
    weight: float = 1.0
    """The test's share of alpha, relative to the others."""


@functools.lru_cache(maxsize=4096)
def fisher(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Return the two-sided p-value of Fisher's exact test."""
    total = hits + other_hits

    def probability(count: int) -> float:
        ways = _log_choose(size, count) + _log_choose(other_size, total - count)
        return math.exp(ways - _log_choose(size + other_size, total))

    observed = probability(hits) * (1 + ROUNDING_ERROR)
    probabilities = map(probability, range(max(0, total - other_size), min(size, total) + 1))
    return min(1.0, sum(each for each in probabilities if each <= observed))


def mann_whitney(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the two-sided p-value of the Mann-Whitney test. It is exact for small samples, also with ties."""
    first, second = sorted((first, second), key=len)
    size, total = len(first), len(first) + len(second)
    counts = Counter([*first, *second])
    # Tied values share the mean of their ranks. Doubling keeps that a whole number.
    doubled_ranks, below = {}, 0
    for value in sorted(counts):
        doubled_ranks[value] = 2 * below + counts[value] + 1
        below += counts[value]
    observed = sum(doubled_ranks[value] for value in first)
    if size * len(second) <= _MAX_EXACT_PAIRS:
        return _exact_p([doubled_ranks[value] for value in counts.elements()], size, observed)
    tie_correction = sum(count**3 - count for count in counts.values()) / (total * (total - 1))
    variance = size * len(second) / 12 * (total + 1 - tie_correction)
    distance = max(0, abs(observed - size * (total + 1)) - 1) / 2
    return math.erfc(distance / math.sqrt(2 * variance)) if variance > 0 else 1.0


def _exact_p(ranks: list[int], size: int, observed: int) -> float:
    """Count the ways to choose `size` of the ranks whose sum is at least, or at most, the observed one.

    `ways[k]` is a table of how many choices of k ranks have each sum. It is packed into one integer, with `width` bits
    for each sum, so that shifting it adds a rank to every choice at once.
    """
    choices = math.comb(len(ranks), size)
    width = choices.bit_length() + 1
    ways = [1] + [0] * size
    for rank in ranks:
        for chosen in range(size, 0, -1):
            ways[chosen] += ways[chosen - 1] << rank * width

    def at_least(rank_sum: int) -> int:
        return (ways[size] >> rank_sum * width) % ((1 << width) - 1)  # the remainder is the sum of the entries

    at_most = choices - at_least(observed + 1)
    return min(1.0, 2 * min(at_least(observed), at_most) / choices)


def smallest_rank_p(size: int, other_size: int) -> float:
    """Return the p-value of two samples that do not overlap, which no rank test can go below."""
    return min(1.0, 2 * math.exp(-_log_choose(size + other_size, size)) * (1 - ROUNDING_ERROR))


def gap_probability(ordered: Sequence[float], above: int) -> float:
    """Return the probability of the gap below the `above` largest values if it is very wide, else 1.

    Ranks cannot tell 3 ms against 4 ms from 3 ms against 2 s, so by them alone a rare operation could never be found
    slow. Even in a tail as heavy as 1/x, the k largest values are g times the next only with probability g ** -k.
    """
    ratio = ordered[-above] / ordered[-above - 1]
    enough_values = above >= _MIN_ABOVE_GAP and len(ordered) - above >= _MIN_BELOW_GAP
    return ratio**-above if ratio >= _MIN_GAP_RATIO and enough_values else 1.0


def holm(tests: Sequence[TestResult]) -> list[float]:
    """Adjust p-values by Holm's weighted method. Following Tarone, a test that cannot reach a level does not count."""
    levels = [test.p / test.weight for test in tests]
    not_yet_counted = sorted(
        ((min(test.smallest_p, test.p) / test.weight, test.weight) for test in tests), reverse=True
    )
    adjusted = [1.0] * len(tests)
    competing_weight = highest = 0.0
    for index in sorted(range(len(tests)), key=levels.__getitem__):
        while not_yet_counted and not_yet_counted[-1][0] <= levels[index]:
            _, weight = not_yet_counted.pop()
            competing_weight += weight
        adjusted[index] = highest = min(1.0, max(highest, levels[index] * competing_weight, tests[index].p))
        competing_weight -= tests[index].weight
    return adjusted


def change_point(hits: Sequence[bool]) -> tuple[int, int, int]:
    """Return the index at which the share of hits most likely rises, and the first and last that are plausible."""
    hits_before, size = [0, *accumulate(hits)], len(hits)
    likelihoods = {}
    for split in range(1, size):
        early, late = hits_before[split], hits_before[-1] - hits_before[split]
        if early * (size - split) < late * split:
            likelihoods[split] = _log_likelihood(early, split) + _log_likelihood(late, size - split)
    if not likelihoods:
        return 0, 0, 0
    best = max(likelihoods, key=likelihoods.__getitem__)
    threshold = likelihoods[best] - _ONSET_LOG_LIKELIHOOD_MARGIN
    plausible = [split for split, likelihood in likelihoods.items() if likelihood >= threshold]
    return best, plausible[0], plausible[-1]


def _log_likelihood(hits: int, size: int) -> float:
    return sum(count * math.log(count / size) for count in (hits, size - hits) if count)


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
