"""Tests every feature between two windows, and keeps those that differ surely and by enough."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from crumbs_mcp._analysis.drift.profile import Feature, Profile, Scope
from crumbs_mcp._analysis.drift.signals import LEAST_RATIO, SIGNALS, Signal
from crumbs_mcp._analysis.drift.significance import Test, fisher, holm, least_p, mann_whitney

Observations = list[tuple[Profile, float]]


@dataclass(eq=False)
class Difference:
    """One feature in both windows. A flag's values are 0 and 1."""

    feature: Feature
    baseline: Observations
    recent: Observations
    p: float
    """Corrected for the number of features that were tested."""

    @property
    def signal(self) -> Signal:
        return SIGNALS[self.feature.signal]

    @cached_property
    def before(self) -> float:
        return self.typical(self.baseline)

    @cached_property
    def after(self) -> float:
        return self.typical(self.recent)

    def typical(self, observations: Observations) -> float:
        """The share, or the median."""
        return (fmean if self.signal.unit == "share" else median)([value for _, value in observations])

    def shows(self, value: float) -> bool:
        """Whether a run's value lies on the recent side."""
        if self.signal.unit == "share":
            return bool(value) == (self.after > self.before)
        middle = math.sqrt(self.before * self.after) or (self.before + self.after) / 2
        return value > middle if self.after > self.before else value < middle

    @cached_property
    def affected(self) -> list[Profile]:
        """The recent runs that show it."""
        return [run for run, value in self.recent if self.shows(value)]


@dataclass
class Contrast:
    differences: list[Difference]
    tested: int
    comparable: int
    """The runs in the smaller window of the scope that has most."""


class _Window:
    def __init__(self, runs: Sequence[Profile]) -> None:
        self.scopes: dict[Scope, list[Profile]] = defaultdict(list)
        self.hits: dict[Feature, int] = defaultdict(int)
        self.numbers: dict[Feature, Observations] = defaultdict(list)
        for run in runs:
            for scope in run.scopes:
                self.scopes[scope].append(run)
            for feature in run.flags:
                self.hits[feature] += 1
            for feature, values in run.numbers.items():
                self.numbers[feature].append((run, fmean(values)))

    def observations(self, feature: Feature) -> Observations:
        if feature in self.numbers:
            return self.numbers[feature]
        return [(run, float(feature in run.flags)) for run in self.scopes[feature.scope]]


def contrast(baseline: Sequence[Profile], recent: Sequence[Profile], alpha: float) -> Contrast:
    """If nothing has changed, the chance of any difference is at most `alpha`."""
    old, new = _Window(baseline), _Window(recent)
    tests = dict(_share_tests(old, new)) | dict(_number_tests(old, new))
    differences = [
        Difference(feature, old.observations(feature), new.observations(feature), p)
        for feature, p in zip(tests, holm(list(tests.values())), strict=True)
        if p <= alpha
    ]
    comparable = max((min(len(runs), len(new.scopes[scope])) for scope, runs in old.scopes.items()), default=0)
    return Contrast(differences, len(tests), comparable)


def _share_tests(old: _Window, new: _Window) -> Iterator[tuple[Feature, Test]]:
    for feature in dict.fromkeys([*old.hits, *new.hits]):
        signal = SIGNALS[feature.signal]
        size, new_size = len(old.scopes[feature.scope]), len(new.scopes[feature.scope])
        hits, total = old.hits[feature], old.hits[feature] + new.hits[feature]
        if size and new_size and total < size + new_size:
            # As observed, and with the same number of hits dealt out in the two most uneven ways.
            p, *extremes = (
                fisher(count, size, total - count, new_size)
                if abs(count / size - (total - count) / new_size) >= signal.least - 1e-9
                else 1.0
                for count in (hits, min(size, total), max(0, total - new_size))
            )
            yield feature, Test(p, min(extremes), signal.weight)


def _number_tests(old: _Window, new: _Window) -> Iterator[tuple[Feature, Test]]:
    for feature, observations in old.numbers.items():
        if feature not in new.numbers:
            continue
        signal = SIGNALS[feature.signal]
        first, second = [value for _, value in observations], [value for _, value in new.numbers[feature]]
        pooled = sorted(first + second)
        if any(_enough(signal, pooled[:size], pooled[size:]) for size in (len(first), len(second))):
            p = mann_whitney(first, second) if _enough(signal, first, second) else 1.0
            yield feature, Test(p, least_p(len(first), len(second)), signal.weight)


def _enough(signal: Signal, first: list[float], second: list[float]) -> bool:
    low, high = sorted((median(first), median(second)))
    return high - low >= signal.least and high >= low * LEAST_RATIO
