"""Tests every feature between two windows, and keeps those that differ surely and by enough."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from crumbs_mcp._drift.profile import Feature, Profile, Scope
from crumbs_mcp._drift.signals import LEAST_RATIO, SIGNALS, Signal
from crumbs_mcp._drift.significance import Test, fisher, holm, leap, least_p, mann_whitney
from crumbs_mcp._drift.windows import Population
from crumbs_mcp._findings.groups import groups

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
    comparable: list[int]
    """For each population, the runs in the smaller window of the scope that has most."""


class _Window:
    """A set of runs is an integer with a bit for each."""

    def __init__(self, runs: Sequence[Profile], only_service: str | None) -> None:
        self.runs = runs
        self.scopes: dict[Scope, int] = defaultdict(int)
        self.hits: dict[Feature, int] = defaultdict(int)
        self.numbers: dict[Feature, Observations] = defaultdict(list)
        for index, run in enumerate(runs):
            for scope in run.scopes:
                self.scopes[scope] |= 1 << index
            for feature in run.flags:
                self.hits[feature] |= 1 << index
            for feature, values in run.numbers.items():
                self.numbers[feature].append((run, fmean(values)))
        if only_service:
            for table in (self.hits, self.numbers):
                for feature in [feature for feature in table if feature.scope.service not in (only_service, None)]:
                    del table[feature]

    def size(self, scope: Scope) -> int:
        return self.scopes[scope].bit_count()

    def observations(self, feature: Feature) -> Observations:
        if feature in self.numbers:
            return self.numbers[feature]
        return [(run, float(feature in run.flags)) for run in self.runs if feature.scope in run.scopes]


def contrast(populations: Sequence[Population], alpha: float) -> Contrast:
    """If nothing has changed, the chance of any difference is at most `alpha`: all tests share one correction."""
    pairs = [
        (_Window(one.baseline.runs, one.only_service), _Window(one.recent.runs, one.only_service))
        for one in populations
    ]
    tests = [(old, new, *test) for old, new in pairs for test in (*_share_tests(old, new), *_number_tests(old, new))]
    differences: dict[Feature, Difference] = {}
    for (old, new, features, _), p in zip(tests, holm([test for *_, test in tests]), strict=True):
        for feature in features if p <= alpha else ():
            # An agent's runs can reach a service that has windows of its own. A change there is reported once.
            if feature not in differences or p < differences[feature].p:
                differences[feature] = Difference(feature, old.observations(feature), new.observations(feature), p)
    sizes = [max((min(old.size(scope), new.size(scope)) for scope in old.scopes), default=0) for old, new in pairs]
    return Contrast(list(differences.values()), sizes)


def _share_tests(old: _Window, new: _Window) -> Iterator[tuple[list[Feature], Test]]:
    """Features that split the same runs in the same way are one test, and take one share of alpha."""

    def split(feature: Feature) -> Hashable:
        having = old.hits[feature], new.hits[feature]
        lacking = old.scopes[feature.scope] ^ having[0], new.scopes[feature.scope] ^ having[1]
        return frozenset({having, lacking}), SIGNALS[feature.signal].least

    for features in groups(dict.fromkeys([*old.hits, *new.hits]), split):
        feature = max(features, key=lambda feature: SIGNALS[feature.signal].weight)
        signal, size, new_size = SIGNALS[feature.signal], old.size(feature.scope), new.size(feature.scope)
        hits = old.hits[feature].bit_count()
        total = hits + new.hits[feature].bit_count()
        if size and new_size and total < size + new_size:
            # As observed, and with the same number of hits dealt out in the two most uneven ways.
            p, *extremes = (
                fisher(count, size, total - count, new_size)
                if abs(count / size - (total - count) / new_size) >= signal.least - 1e-9
                else 1.0
                for count in (hits, min(size, total), max(0, total - new_size))
            )
            yield features, Test(p, min(extremes), signal.weight)


def _number_tests(old: _Window, new: _Window) -> Iterator[tuple[list[Feature], Test]]:
    for feature, observations in old.numbers.items():
        if feature not in new.numbers:
            continue
        signal = SIGNALS[feature.signal]
        first, second = [value for _, value in observations], [value for _, value in new.numbers[feature]]
        pooled = sorted(first + second)
        if any(_enough(signal, pooled[:size], pooled[size:]) for size in (len(first), len(second))):
            p = mann_whitney(first, second) if _enough(signal, first, second) else 1.0
            floor = least_p(len(first), len(second))
            if signal.unit == "ms":
                floor *= leap([value + signal.least for value in pooled], len(second))
                p = floor if min(second) > max(first) and p < 1 else p
            yield [feature], Test(p, floor, signal.weight)


def _enough(signal: Signal, first: list[float], second: list[float]) -> bool:
    low, high = sorted((median(first), median(second)))
    return high - low >= signal.least and high >= low * LEAST_RATIO
