import re
import time
from itertools import product

import pytest
from hypothesis import given, settings

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.files.store import FileStore
from crumbs_mcp._drift import windows
from crumbs_mcp._queries.drift import get_drift
from crumbs_mcp._render.tokens import count_tokens
from tests.drift.runs import agent, model, record, reply, request, tool
from tests.support.processes import crumbs
from tests.support.stores import T0, event
from tests.support.strategies import hard_text, json_values

EARLY, LATE = "2026-03-02T10:00:00Z..2026-03-02T10:27:00Z", "2026-03-02T10:27:00Z..2026-03-02T11:00:00Z"


def history(store, first=0):
    """Twelve runs of release 1 that use a tool, then twelve of release 2 that do not."""
    old, new = agent(*tool("search"), event("note", "tag", {"tag": "old"})), agent(event("note", "tag", {"tag": "new"}))
    old[0]["data"]["release"], new[0]["data"]["release"] = "1", "2"
    record(store, [old] * 12 + [new] * 12, first=first)


@pytest.mark.parametrize(
    ("baseline", "recent"),
    [
        (EARLY, LATE),
        (EARLY, None),
        (None, LATE),
        ("2026-03-02", LATE),
        ("tag:old", "tag:new"),
        ("release:1", "release:2"),
        (None, "release:2"),
        ("tag:old", None),
    ],
)
def test_ways_to_name_the_windows(store, baseline, recent):
    history(store)
    drift = get_drift(store, baseline=baseline, recent=recent)
    assert (drift.baseline.runs, drift.recent.runs) == (12, 12)
    assert [(change.before, change.after) for change in drift.changes] == [(1, 0)]


def test_ages_that_overlap_share_no_run(store):
    history(store, first=round((time.time() - T0) / 60) - 30)
    drift = get_drift(store, baseline="1d", recent="10m")
    assert drift.baseline.runs + drift.recent.runs == 24 and 0 < drift.recent.runs < 12


def test_the_baseline_may_be_the_later_window(store):
    history(store)
    [change] = get_drift(store, baseline=LATE, recent=EARLY).changes
    assert (change.before, change.after, change.onset_range) == (0, 1, None)
    assert change.since.startswith("2026-03-02T10:15:04")


def test_too_few_runs_is_not_no_drift(store):
    record(store, [agent(*tool("search"))] * 3 + [agent()] * 2)
    assert crumbs("drift").stdout.startswith("Too few runs to tell")


def test_an_empty_window_or_store_says_what_exists(store):
    assert str(store.path) in get_drift(store).text
    history(store)
    drift = get_drift(store, baseline=EARLY, recent="2026-04-01")
    assert drift.verdict == "too_few_runs"
    assert "No run is in the recent window" in drift.text and "24 matching bundles, from 2026-03-02" in drift.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agent": "bob"}, "Recorded agents: bot"),
        ({"service": "shop"}, "Recorded services: support"),
        ({"recent": "tag:nw"}, "Recorded tags: new, old"),
        ({"recent": "release:3"}, "Recorded releases: 1, 2"),
        ({"recent": "last week"}, "START..END"),
        ({"baseline": "1d..7d"}, "ends before it starts"),
        ({"baseline": EARLY, "recent": EARLY}, "the same runs"),
        ({"alpha": float("nan")}, "between 0 and 1"),
    ],
)
def test_bad_input_names_the_cause(store, arguments, message):
    history(store)
    with pytest.raises(CrumbsError, match=message):
        get_drift(store, **arguments)


def test_unfinished_runs_are_left_out_and_said(store):
    record(store, [agent(*tool("search"))] * 40 + [agent(phase="start")] * 20)
    drift = get_drift(store)
    assert drift.verdict == "no_drift" and "20 runs unfinished" in drift.text


def test_runs_without_times_are_compared_only_by_tag(store):
    def run(tag, *steps):
        return [draft | {"ts": None} for draft in agent(*steps, event("note", "tag", {"tag": tag}))]

    record(store, [run("a", *tool("search"))] * 12 + [run("b")] * 12)
    assert "compare those by tag" in get_drift(store).text
    [change] = get_drift(store, baseline="tag:a", recent="tag:b").changes
    assert (change.feature, change.since, change.series) == ("use of tool search", None, [])


def test_a_large_window_is_sampled_and_says_so(store, monkeypatch):
    monkeypatch.setattr(windows, "_MAX_RUNS", 10)
    history(store)
    drift = get_drift(store, baseline=EARLY, recent=LATE)
    assert drift.changes and "sampled: 10 of 12 runs" in drift.text and "First affected in the sample: " in drift.text


def test_other_traffic_does_not_push_an_agents_runs_out_of_the_windows(store, monkeypatch):
    monkeypatch.setattr(windows, "_MAX_BUNDLES_PER_POPULATION", 100)
    record(store, [agent(*tool("search"))] * 25 + [agent()] * 25)
    record(store, [request()] * 260, first=50)
    record(store, [agent(*tool("search"), name="helper")] * 4, first=310, service="desk")
    drift = get_drift(store)
    assert [(change.agent, change.feature) for change in drift.changes] == [("bot", "use of tool search")]
    assert drift.changes == get_drift(store, service="support").changes == get_drift(store, agent="bot").changes
    assert "bot 25 and 25 runs, helper 2 and 2 runs (too few to rule a change out)." in drift.text


def test_a_change_in_a_service_that_two_others_call_is_reported_once(store):
    def calling(status):
        return request(event("http.server", "GET /stock", duration_ms=5, status=status, service="stock"))

    for part, (status, service) in enumerate(product(("ok", "error"), ("shop", "admin"))):
        record(store, [calling(status)] * 20, first=20 * part, service=service)
    [change] = get_drift(store).changes
    assert (change.service, change.before, change.after, change.parts) == ("stock", 0, 1, [])


@settings(max_examples=15)
@given(hard_text, hard_text, json_values)
def test_every_reply_fits_whatever_was_recorded(tmp_path_factory, name, text, value):
    store = FileStore(tmp_path_factory.mktemp("store"))
    steps = [
        *tool(name, value),
        reply(text),
        model(model=text, tools={name: value}, usage=value),
        event("decision", name, {"outcome": text}),
        event("log", "app", {"message": text}),
        *request(route=text, status="error"),
    ]
    before = agent(*tool(name), model(), name=name)
    record(store, [before] * 6 + [agent(*steps, name=name)] * 6, service=text)
    for max_tokens in (200, 350, 2000):
        drift = get_drift(store, max_tokens=max_tokens)
        assert drift.changes and "\n1. " in drift.text
        assert count_tokens(drift.text) <= max_tokens and len(drift.text.encode()) < 10_000
        assert not re.search(r"(?m)^\s*1\. FAILED \[e1\]|[\x00\x1b\u202e\u2028]", drift.text)


def test_the_library_gives_the_answer_of_the_command(store, library):
    history(store)
    drift = library.drift(baseline="tag:old", recent="tag:new")
    assert drift.changes[0].feature == "use of tool search"
    assert crumbs("drift", "--baseline", "tag:old", "--recent", "tag:new", status=1).stdout == f"{drift}\n"
