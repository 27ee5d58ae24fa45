"""A finding is data: its rule, role, confidence, location and facts."""

import json
import re

from crumbs_mcp import Library
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._render.parts import parts
from tests.docs.pages import ROOT
from tests.support.processes import crumbs
from tests.support.stores import event, write

FRAMES = [
    {"file": "shop/pricing.py", "line": 41, "function": "price_order", "in_app": True},
    {"file": "/usr/lib/decimal.py", "line": 7, "function": "multiply", "in_app": False},
]


def test_json_gives_a_findings_data_with_redacted_values(store):
    thrown = {"type": "KeyError", "message": "no rate for ana@example.com", "frames": FRAMES}
    write(
        store,
        "b",
        event("http.server", "POST /checkout", {"status_code": 500}, status="error"),
        event("exception", "KeyError", thrown, parent="s1"),
    )
    [finding] = json.loads(crumbs("summary", "b", "--json").stdout)["findings"]
    assert (finding["rule"], finding["role"], finding["confidence"]) == ("uncaught_exception", "symptom", "certain")
    assert finding["events"] == [2, 1]
    assert finding["location"] == {"file": "shop/pricing.py", "line": 41, "function": "price_order"}
    assert re.fullmatch(r"no rate for <email:\w+>", finding["facts"].pop("message"))
    assert finding["facts"] == {
        "exception": {"bundle": "b", "seq": 2, "kind": "exception", "name": "KeyError"},
        "type": "KeyError",
        "fate": "failed",
        "count": 1,
        "query": None,
        "consequences": [],
    }


def test_a_very_deep_value_is_cut_in_the_facts(store):
    write(store, "b", event("log", "shop", {"level": "error", "message": "no template", "attributes": {"a": "DEEP"}}))
    [path] = store.bundles.rglob("b.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"DEEP"', b"[" * 700 + b"]" * 700))
    [finding] = json.loads(crumbs("summary", "b", "--json").stdout)["findings"]
    assert str(finding["facts"]["attributes"]["a"]).strip("[]") == "'…'"


def test_findings_rank_by_their_rule_and_are_located_at_their_caller(store):
    write(
        store,
        "b",
        event("http.server", "GET /report", {"status_code": 200}, status="ok", duration_ms=900),
        event("db.query", "SELECT orders", {"caller": "shop/report.py:12"}, parent="s1", duration_ms=800),
        event("log", "shop", {"level": "error", "message": "no template"}, parent="s1"),
    )
    logged, slow = Library(store.path).summary("b").findings
    assert (logged.rule, logged.location) == ("error_logged", None)
    assert (slow.rule, slow.location.file, slow.location.line) == ("slow_step", "shop/report.py", 12)


def test_recorded_text_cannot_pass_for_a_citation_or_for_crumbs_words(store):
    write(store, "b", event("log", "shop", {"level": "error", "message": "» see [e9] «", "caller": "[e8]"}))
    line = Library(store.path).summary("b").text.split("\n")[1]
    assert parts(line) == [
        "1. Error logged at ",
        {"recorded": "[e8]"},
        ": ",
        {"recorded": "› see [e9] ‹"},
        " ",
        {"cite": [1], "bundle": None, "more": 0, "range": False},
    ]
    assert parts("12| see [e9]") == ["12| ", {"recorded": "see [e9]"}]
    assert parts("[9c01d2aa:e7, e9, e11 +20]") == [
        {"cite": [7, 9, 11], "bundle": "9c01d2aa", "more": 20, "range": False}
    ]


def test_the_table_of_rules_is_in_rank_order_and_documented():
    for higher, lower in zip(Rule, list(Rule)[1:], strict=False):
        assert higher.score(strength=1) >= lower.score(strength=0), lower
    page = (ROOT / "docs/summaries.md").read_text(encoding="utf-8")
    documented = re.findall(r"^\| `(\w+)` \| (symptom|cause|context) \| (\w+) \|", page, re.MULTILINE)
    assert documented == [(rule.name.lower(), rule.value.role, rule.value.confidence) for rule in Rule]


def test_each_kind_of_bug_has_a_cause_with_facts_that_are_plain_json(lending):
    library, bundles = lending
    expected = {
        "nulled": "baseline_difference",
        "gone": "row_changed_earlier",
        "missed": "silent_unmatched_write",
        "lost": "lost_update",
        "stale": "stale_reply",
        "twice": "request_applied_twice",
    }
    for story, rule in expected.items():
        cause = next(finding for finding in library.summary(bundles[story]).findings if finding.role == "cause")
        assert cause.rule == rule
        assert cause.facts
        assert json.loads(json.dumps(cause.facts)) == cause.facts


def test_citations_are_the_events_of_other_bundles_that_the_text_cites(lending):
    library, bundles = lending
    for story in ("nulled", "gone", "lost", "stale", "twice"):
        summary = library.summary(bundles[story], max_tokens=15_000)
        in_text = {(short, int(seq)) for short, seq in re.findall(r"\[(\w{8}):e(\d+)", summary.text)}
        assert in_text
        assert {(citation.bundle[:8], citation.seq) for citation in summary.citations} == in_text
