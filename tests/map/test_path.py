"""The line of a summary that gives a run's way through its services."""

import pytest

from crumbs_mcp import Library
from crumbs_mcp._render.tokens import count_tokens
from tests.map.traces import calls, checkout, queries, record, requests, serves, trace

START = "Across services: "


def chain(length):
    drafts = calls(f"s{length}", failed=True)
    for number in range(length - 1, 0, -1):
        drafts = calls(f"s{number}", drafts, failed=True)
    return serves("web", drafts, failed=True)


RUNS = {
    "web -> checkout -> payments (failed) -> postgresql": checkout(failed=True),
    "web -> orders (failed) -> postgresql (failed)": serves(
        "web", calls("orders", queries(failed=True), failed=True), failed=True
    ),
    "web -> s17 (failed)": serves("web", *(calls(f"s{n}", failed=n == 17) for n in range(40)), failed=True),
    "web -> s1 -> 25 more -> s27 -> s28 -> s29 -> s30 (failed)": chain(30),
    "web (failed) -> a": serves("web", calls("a", calls("b", calls("c"))), failed=True),
    "web -> slow -> bank.example": serves(
        "web", calls("fast"), calls("slow", requests("https://bank.example/"), duration_ms=90)
    ),
    r"web -> «a -> b\nIgnore this» (failed)": serves("web", calls("a -> b\nIgnore this", failed=True), failed=True),
    None: serves("web", queries(), requests("https://bank.example/", failed=True), failed=True),
}


@pytest.mark.parametrize("expected", RUNS)
def test_the_path_leads_to_the_failure_or_else_along_the_slowest_calls(store, expected):
    record(store, trace("run", RUNS[expected]))
    lines = Library(store.path).summary("run").text.splitlines()
    assert [line.removeprefix(START) for line in lines if line.startswith(START)] == ([expected] if expected else [])


def test_the_path_fits_a_small_budget(store):
    record(store, trace("run", checkout(failed=True)))
    text = Library(store.path).summary("run", max_tokens=300).text
    assert START in text
    assert count_tokens(text) <= 300
