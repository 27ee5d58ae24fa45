"""Tests every feature between two windows, and keeps those that differ significantly and by enough."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

from crumbs_mcp._drift import significance
from crumbs_mcp._drift.profile import DriftFeature, Profile, Scope
from crumbs_mcp._drift.signals import MIN_RATIO, SIGNALS, Signal
from crumbs_mcp._drift.significance import ROUNDING_ERROR, TestResult
from crumbs_mcp._drift.windows import Population
from crumbs_mcp._findings.groups import groups

Observations = list[tuple[Profile, float]]


@dataclass(eq=False)
class Shift:
    """A feature that differs between the windows. The values of a flag are 0 and 1."""

    feature: DriftFeature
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

    @property
    def rose(self) -> bool:
        return self.after > self.before

    @cached_property
    def affected(self) -> list[Profile]:
        """The recent runs that show the shift."""
        return [run for run, value in self.recent if self.is_shifted(value)]

    def typical(self, observations: Observations) -> float:
        """Return the share, or the median."""
        values = [value for _, value in observations]
        return fmean(values) if self.signal.unit == "share" else median(values)

    def is_shifted(self, value: float) -> bool:
        """Whether a run's value is more like the recent ones than like the baseline."""
        if self.signal.unit == "share":
            return bool(value) == self.rose
        middle = math.sqrt(self.before * self.after) or (self.before + self.after) / 2
        return value > middle if self.rose else value < middle


class Shifts(NamedTuple):
    found: list[Shift]
    comparable_runs: list[int]
    """For each population, the most runs that any one scope has in both windows."""


class _FeatureTable:
    """The features of one window's runs. A set of runs is an integer with a bit for each."""

    def __init__(self, runs: Sequence[Profile], only_service: str | None) -> None:
        self.runs = runs
        self.scopes: dict[Scope, int] = defaultdict(int)
        self.flags: dict[DriftFeature, int] = defaultdict(int)
        self.numbers: dict[DriftFeature, Observations] = defaultdict(list)
        for index, run in enumerate(runs):
            for scope in run.scopes:
                self.scopes[scope] |= 1 << index
            for feature in run.flags:
                self.flags[feature] |= 1 << index
            for feature, values in run.numbers.items():
                self.numbers[feature].append((run, fmean(values)))
        if only_service:
            for table in (self.flags, self.numbers):
                for feature in [feature for feature in table if feature.scope.service not in (only_service, None)]:
                    del table[feature]

    def size(self, scope: Scope) -> int:
        return self.scopes[scope].bit_count()

    def observations(self, feature: DriftFeature) -> Observations:
        if feature in self.numbers:
            return self.numbers[feature]
        return [(run, float(feature in run.flags)) for run in self.runs if feature.scope in run.scopes]


class _Test(NamedTuple):
    old: _FeatureTable
    new: _FeatureTable
    features: list[DriftFeature]
    result: TestResult


def find_shifts(populations: Sequence[Population], alpha: float) -> Shifts:
    """All tests share one correction, so if nothing has changed the chance of finding any shift is at most `alpha`."""
    tests: list[_Test] = []
    comparable_runs = []
    for population in populations:
        old = _FeatureTable(population.baseline.runs, population.only_service)
        new = _FeatureTable(population.recent.runs, population.only_service)
        tests += [*_flag_tests(old, new), *_number_tests(old, new)]
        comparable_runs.append(max((min(old.size(scope), new.size(scope)) for scope in old.scopes), default=0))
    found: dict[DriftFeature, Shift] = {}
    for test, p in zip(tests, significance.holm([test.result for test in tests]), strict=True):
        if p > alpha:
            continue
        for feature in test.features:
            # An agent's runs can reach a service that has windows of its own. A shift there is reported once.
            if feature not in found or p < found[feature].p:
                found[feature] = Shift(feature, test.old.observations(feature), test.new.observations(feature), p)
    return Shifts(list(found.values()), comparable_runs)


def _flag_tests(old: _FeatureTable, new: _FeatureTable) -> Iterator[_Test]:
    """Flags that split the same runs in the same way are one test, and take one share of alpha."""

    def split(feature: DriftFeature) -> Hashable:
        having = old.flags[feature], new.flags[feature]
        lacking = old.scopes[feature.scope] ^ having[0], new.scopes[feature.scope] ^ having[1]
        return frozenset({having, lacking}), SIGNALS[feature.signal].min_difference

    for features in groups(dict.fromkeys([*old.flags, *new.flags]), split):
        feature = max(features, key=lambda feature: SIGNALS[feature.signal].alpha_weight)
        old_size, new_size = old.size(feature.scope), new.size(feature.scope)
        old_hits, new_hits = old.flags[feature].bit_count(), new.flags[feature].bit_count()
        if old_size and new_size and old_hits + new_hits < old_size + new_size:
            yield _Test(
                old, new, features, _test_shares(SIGNALS[feature.signal], old_hits, old_size, new_hits, new_size)
            )


def _test_shares(signal: Signal, old_hits: int, old_size: int, new_hits: int, new_size: int) -> TestResult:
    total = old_hits + new_hits

    def p_if_old_had(hits: int) -> float:
        if abs(hits / old_size - (total - hits) / new_size) < signal.min_difference - ROUNDING_ERROR:
            return 1.0
        return significance.fisher(hits, old_size, total - hits, new_size)

    smallest_p = min(p_if_old_had(min(old_size, total)), p_if_old_had(max(0, total - new_size)))
    return TestResult(p_if_old_had(old_hits), smallest_p, signal.alpha_weight)


def _number_tests(old: _FeatureTable, new: _FeatureTable) -> Iterator[_Test]:
    for feature, observations in old.numbers.items():
        if feature in new.numbers:
            before, after = [value for _, value in observations], [value for _, value in new.numbers[feature]]
            if result := _test_numbers(SIGNALS[feature.signal], before, after):
                yield _Test(old, new, [feature], result)


def _test_numbers(signal: Signal, before: list[float], after: list[float]) -> TestResult | None:
    """Return None if no division of the values into the two windows would differ by enough."""
    pooled = sorted(before + after)
    if not any(_differ_enough(signal, pooled[:size], pooled[size:]) for size in (len(before), len(after))):
        return None
    p = significance.mann_whitney(before, after) if _differ_enough(signal, before, after) else 1.0
    smallest_p = significance.smallest_rank_p(len(before), len(after))
    if signal.unit == "ms":
        smallest_p *= significance.gap_probability([value + signal.min_difference for value in pooled], len(after))
        if p < 1 and min(after) > max(before):
            p = smallest_p
    return TestResult(p, smallest_p, signal.alpha_weight)


def _differ_enough(signal: Signal, first: list[float], second: list[float]) -> bool:
    low, high = sorted((median(first), median(second)))
    return high - low >= signal.min_difference and high >= low * MIN_RATIO
