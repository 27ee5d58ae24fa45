"""The tests are checked against counting every way to deal the values out."""

from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_mcp._drift import significance
from crumbs_mcp._drift.significance import change_point, fisher, holm, mann_whitney

samples = st.lists(st.integers(0, 6), min_size=1, max_size=6)


@settings(max_examples=50)
@given(samples, samples)
def test_mann_whitney_is_exact_with_ties(first, second):
    pooled = first + second
    ranks = [sum(other < value for other in pooled) + pooled.count(value) / 2 for value in pooled]
    observed, sums = sum(ranks[: len(first)]), list(map(sum, combinations(ranks, len(first))))
    tail = min(fmean(each <= observed for each in sums), fmean(each >= observed for each in sums))
    assert mann_whitney(first, second) == pytest.approx(min(1, 2 * tail))


def test_the_approximation_for_large_samples_agrees_with_the_count(monkeypatch):
    first, second = range(24), range(5, 29)
    exact = mann_whitney(first, second)
    monkeypatch.setattr(significance, "_EXACT_UP_TO", 0)
    assert mann_whitney(first, second) == pytest.approx(exact, rel=0.1)


def test_fishers_tea_tasting():
    assert fisher(4, 4, 0, 4) == pytest.approx(2 / 70)
    assert fisher(3, 4, 1, 4) == pytest.approx(34 / 70)


def test_holm_spends_no_alpha_on_a_test_that_could_not_have_passed():
    tests = [significance.Test(p, floor=0) for p in (0.01, 0.04, 0.03)]
    assert holm(tests) == pytest.approx([0.03, 0.06, 0.06])
    assert holm([*tests, significance.Test(1, floor=0.5)])[:3] == pytest.approx([0.03, 0.06, 0.06])


def test_the_change_point_lies_within_its_plausible_range():
    best, first, last = change_point([False] * 9 + [True] + [False] * 30 + [True, False, True, True] * 5)
    assert first <= best == 40 <= last
