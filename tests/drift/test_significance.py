"""The statistical tests are checked against scipy, and against counting every way to divide the values."""

from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from crumbs_mcp._drift import significance
from crumbs_mcp._drift.significance import change_point, fisher, holm, mann_whitney

samples = st.lists(st.integers(0, 6), min_size=1, max_size=6)
large_samples = st.lists(st.integers(0, 20), min_size=25, max_size=200)


@settings(max_examples=50)
@given(samples, samples)
def test_mann_whitney_is_exact_with_ties(first, second):
    pooled = first + second
    ranks = [sum(other < value for other in pooled) + pooled.count(value) / 2 for value in pooled]
    observed, sums = sum(ranks[: len(first)]), list(map(sum, combinations(ranks, len(first))))
    tail = min(fmean(each <= observed for each in sums), fmean(each >= observed for each in sums))
    assert mann_whitney(first, second) == pytest.approx(min(1, 2 * tail))


@settings(max_examples=30, deadline=None)
@given(st.permutations(range(48)), st.integers(1, 24))
def test_mann_whitney_agrees_with_scipys_exact_test_without_ties(values, size):
    first, second = values[:size], values[size:]
    assert mann_whitney(first, second) == pytest.approx(stats.mannwhitneyu(first, second, method="exact").pvalue)


@settings(max_examples=30, deadline=None)
@given(large_samples, large_samples)
def test_mann_whitney_agrees_with_scipys_approximation_with_ties(first, second):
    first, second = [*first, 0], [*second, 1]  # scipy has no answer if all values are equal
    assert mann_whitney(first, second) == pytest.approx(stats.mannwhitneyu(first, second, method="asymptotic").pvalue)


@settings(max_examples=100, deadline=None)
@given(*[st.integers(0, 200)] * 4)
def test_fisher_agrees_with_scipy(hits, misses, other_hits, other_misses):
    expected = stats.fisher_exact([[hits, misses], [other_hits, other_misses]]).pvalue
    assert fisher(hits, hits + misses, other_hits, other_hits + other_misses) == pytest.approx(
        expected, abs=0, rel=1e-6
    )


def test_the_approximation_for_large_samples_agrees_with_the_count(monkeypatch):
    first, second = range(24), range(5, 29)
    exact = mann_whitney(first, second)
    monkeypatch.setattr(significance, "_MAX_EXACT_PAIRS", 0)
    assert mann_whitney(first, second) == pytest.approx(exact, rel=0.1)


def test_fishers_tea_tasting():
    assert fisher(4, 4, 0, 4) == pytest.approx(2 / 70)
    assert fisher(3, 4, 1, 4) == pytest.approx(34 / 70)


def test_holm_spends_no_alpha_on_a_test_that_could_not_have_passed():
    tests = [significance.TestResult(p, smallest_p=0) for p in (0.01, 0.04, 0.03)]
    assert holm(tests) == pytest.approx([0.03, 0.06, 0.06])
    assert holm([*tests, significance.TestResult(1, smallest_p=0.5)])[:3] == pytest.approx([0.03, 0.06, 0.06])


def test_the_change_point_lies_within_its_plausible_range():
    best, first, last = change_point([False] * 9 + [True] + [False] * 30 + [True, False, True, True] * 5)
    assert first <= best == 40 <= last
