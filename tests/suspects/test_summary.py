"""How suspects appear in a summary, in JSON and in an export."""

import json

import pytest

from crumbs_core.model.calls import parse_trace
from crumbs_mcp import Library
from crumbs_mcp._runs import traces
from tests.support.mutations import as_json, damaged
from tests.support.processes import crumbs


def test_json_lists_what_the_text_names(suite):
    printed = json.loads(crumbs("summary", suite.id("test_new_country"), "--json", cwd=suite.folder).stdout)
    assert 1 < len(printed["suspects"]) <= 5
    places = [
        printed["text"].index("{function} ({file}:{line}): {reason}".format(**one)) for one in printed["suspects"]
    ]
    assert places == sorted(places)


@pytest.mark.parametrize("tokens", [200, 250, 300, 400])
def test_a_short_budget_lists_only_the_suspects_that_fit(suite, tokens):
    whole, short = suite.summary("test_new_country"), suite.summary("test_new_country", max_tokens=tokens)
    assert short.tokens <= tokens
    assert short.suspects == [one for one in whole.suspects if f"  {one.function} ({one.file}:" in short.text]
    assert short.suspects[:1] == whole.suspects[:1]


def test_a_run_that_looks_healthy_gets_suspects_but_no_finding(served):
    summary = served.summary("/sum/")
    assert summary.status == "ok" and summary.suspects[0].function == "shipping"
    assert "look where this run differs" in summary.text
    assert all(finding.rule == "slow_step" for finding in summary.findings)


def test_calls_that_were_only_counted_are_mentioned(served):
    text = served.summary("/sum/").text
    assert "of 20001 calls." in text and "get_calls(" in text


def test_a_request_that_repeats_many_passing_ones_gets_none(served):
    summary = served.summary("/ping")
    assert summary.suspects == [] and "differs" not in summary.text


def test_a_test_that_passed_gets_few_words(suite):
    summary = suite.summary("test_known_country[nl]")
    assert len(summary.suspects) == 2 and "called with" not in summary.text


def test_the_values_of_a_call_are_shown_unless_the_reason_has_them(suite):
    text = suite.summary("test_heavy").text
    assert "called with «{price: 10, weight: 31}»" in text and "called with «{weight: 31}»" not in text


def test_the_next_call_is_about_the_first_suspect(suite):
    assert 'function="shipping")' in suite.summary("test_heavy").text.rpartition("Next: get_calls(")[2]


@pytest.mark.parametrize("test", ["test_new_country", "test_grouped_amount", "test_both_reductions"])
def test_a_damaged_trace_still_gives_a_summary(suite, test, monkeypatch):
    id, stored = suite.id(test), []
    monkeypatch.setattr(traces, "parse_trace", lambda content: stored.append(content) or parse_trace(content))
    suite.library.summary(id)
    own, ranked = stored[0], 0
    for document in damaged(json.loads(own), test, rounds=60):
        changed = {own: as_json(document)}
        monkeypatch.setattr(traces, "parse_trace", lambda one, changed=changed: parse_trace(changed.get(one, one)))
        ranked += bool(suite.library.summary(id).suspects)
    assert ranked


def test_an_export_keeps_the_suspects_without_the_other_tests(suite, tmp_path):
    id, ticket = suite.id("test_saturday_order"), tmp_path / "ticket.zip"
    crumbs("export", id, "-o", ticket, cwd=suite.folder)
    assert Library(ticket).summary(id).suspects == suite.library.summary(id).suspects != []
    assert [row.id for row in Library(ticket).list()] == [id]
