import json

import pytest

from crumbs_mcp import CrumbsError
from crumbs_mcp._render.tokens import count_tokens
from tests.support.processes import crumbs
from tests.support.stores import event, write


def test_a_failure_parts_from_the_last_passing_run_at_the_odd_value(lending):
    library, bundles = lending
    comparison = library.compare(bundles["nulled"])
    assert comparison.other in bundles["healthy"]
    assert (comparison.parting.name, comparison.parting.differences[-1]) == ("SELECT books", "row.days: null vs 14")
    assert next(step.name for step in comparison.steps if step.other_seq is None) == "TypeError"
    assert "They part at SELECT books" in comparison.text


def test_new_ids_are_no_difference(lending):
    library, bundles = lending
    first, second, *_ = (bundle for bundle in bundles["healthy"] if "/cover" in library.summary(bundle).text)
    assert library.compare(first, second).parting is None


def test_repeats_are_folded_and_any_budget_holds(lending):
    library, bundles = lending
    assert "more like it" in library.compare(bundles["scale"]).text
    for max_tokens in (200, 500):
        assert count_tokens(library.compare(bundles["scale"], max_tokens=max_tokens).text) <= max_tokens


def test_agent_runs_part_at_the_first_other_step(store):
    ask = event("message", "user", {"text": "Where is my order?"})
    write(store, "one", ask, event("tool.call", "lookup", {"arguments": {"order": "A"}}))
    write(store, "two", ask, event("tool.call", "refund", {"arguments": {"order": "A"}}))
    assert "They part where only A has call lookup" in crumbs("compare", "one", "two").stdout
    parting = json.loads(crumbs("compare", "one", "two", "--json").stdout)["parting"]
    assert (parting["name"], parting["seq"], parting["other_seq"]) == ("lookup", 2, None)


def test_without_a_passing_run_it_says_what_to_give(store, library):
    write(store, "alone", event("http.server", "GET /", {"status_code": 500}))
    with pytest.raises(CrumbsError, match="No passing run"):
        library.compare("alone")
