import re
from contextlib import closing

import pytest

from crumbs_mcp import Library
from tests.support.processes import crumbs
from tests.support.stores import T0, event, write

OLD, NEW = "a1b2c3d" + "e" * 33, "f4e5d6c" + "b" * 33


@pytest.fixture
def serve(store):
    """Records requests a minute apart, in bundles named r1, r2 and so on."""
    made = []

    def serve(status, commit=OLD, url="/cart?a=1&b=2", person=None, headers=None, **data):
        made.append(f"r{len(made) + 1}")
        data |= {"method": "GET", "url": url, "status_code": status, "commit": commit, "request_headers": headers or {}}
        events = [event("http.server", "GET /cart", data, status="error" if status >= 500 else "ok")]
        if person:
            row = {"rows": [{"email": f"{person}@example.org"}], "row_count": 1}
            events.append(event("db.query", "SELECT users", row, parent="s1"))
        write(store, made[-1], *events, at=T0 + 60 * len(made))
        return made[-1]

    return serve


def test_it_counts_failures_and_people_since_the_first_commit(serve, library):
    for person, commit in (("ann", OLD), ("bob", NEW), ("ann", NEW)):
        serve(500, commit, person=person)
    serve(500, NEW, person="eve", headers={"crumbs-rerun": "r3"})
    assert "\nFailed 3 times since commit a1b2c3d for 2 people. No pass since.\n" in library.summary("r3").text
    assert "\nA rerun of r3." in library.summary("r4").text
    rows = library.list().text
    assert re.search("r3 FAILED x3 .*since commit a1b2c3d for 2 people, not passed since", rows)
    assert re.search("r4 FAILED .*rerun of r3", rows)


def test_only_a_later_pass_of_the_same_input_counts(serve, library):
    serve(200)
    failure = serve(500, person="ann")
    serve(200, NEW, "/cart?a=2&b=2")
    serve(404, NEW)
    serve(302, NEW, response_headers={"location": "/login"})
    serve(200, NEW, person="bob")
    assert library.summary(failure).passed_since == []
    passed = serve(200, NEW, "/cart?b=2&a=1", person="ann")
    for _ in range(70):
        serve(200, NEW, "/cart")
    summary = library.summary(failure)
    assert (summary.passed_since, summary.standing.state) == ([passed], "fixed")
    assert library.compare(failure).other == passed
    [row] = library.list(status="failed")
    assert row.standing == summary.standing
    assert library.summary(passed).passed_since == []


def test_the_state_follows_what_happens_next(serve, store, library):
    failure = serve(500)
    write(store, "deployed", event("deploy", "deploy", {"commit": NEW}), at=T0 + 90)
    assert "The code has changed, but it has not passed since." in library.summary(failure).text
    states = []
    for status, commit in ((200, OLD), (200, NEW), (500, NEW)):
        serve(status, commit)
        states.append(library.summary(failure).standing.state)
    assert states == ["flaky", "passed", "back"]


def test_a_rerun_is_no_peer(serve, library):
    serve(200, url="/cart", response_body={"total": 1})
    serve(200, url="/cart", headers={"crumbs-rerun": "r1"})
    assert library.compare(serve(500)).other == "r1"


def test_the_mark_of_a_rerun_survives_redaction(serve, library):
    original = "bf46f15f360c1a8c60bfebcd2596e071"
    serve(200, headers={"crumbs-rerun": original})
    assert [row.rerun_of for row in library.list()] == [original]


@pytest.mark.parametrize(
    ("first_status", "agents", "second", "is_reported"),
    [
        (500, ("Mozilla/5.0", "Mozilla/5.0"), {}, True),
        (500, ("curl/8.5.0", "curl/8.5.0"), {}, False),
        (200, ("Mozilla/5.0", "curl/8.5.0"), {}, False),
        (500, ("Mozilla/5.0", "Mozilla/5.0"), {"dirty": "0123456789ab"}, False),
        (200, ("Mozilla/5.0", "Mozilla/5.0"), {"rerun_of": "pay-7"}, False),
    ],
)
def test_a_deliberate_repeat_is_not_applied_twice(store, library, first_status, agents, second, is_reported):
    def pay(number, order, status=200, agent="Mozilla/5.0", **data):
        data |= {"method": "POST", "url": "/pay", "request_body": {"order_id": order}, "status_code": status}
        data |= {"request_headers": {"user-agent": agent}, "commit": OLD}
        call = {"method": "POST", "url": "http://bank/charges", "status_code": 201}
        request = event("http.server", "POST /pay", data, status="error" if status == 500 else "ok")
        write(store, f"pay-{number}", request, event("http.client", "POST", call, parent="s1"), at=T0 + number)

    for number in range(1, 7):
        pay(number, number)
    pay(7, 7, first_status, agents[0])
    pay(8, 7, 200, agents[1], **second)
    assert ("request_applied_twice" in [one.rule for one in library.summary("pay-8").findings]) == is_reported


def test_a_wrong_reply_is_compared_with_the_one_on_changed_code(serve, library):
    serve(200, response_body={"total": 120})
    wrong = serve(200, response_body={"total": 120})
    right = serve(200, dirty="0123456789ab", response_body={"total": 102})
    comparison = library.compare(wrong)
    assert comparison.other == right and "«body.total: 120 vs 102»" in comparison.text.split("\n")[2]


def test_an_export_keeps_the_standing_without_the_other_failures(serve, library):
    for person in ("ann", "bob", "eve"):
        failure = serve(500, person=person)
    serve(200, NEW, person="eve")
    crumbs("export", failure, "-o", "bug.zip")
    assert "3 people" in library.summary(failure).text
    assert Library("bug.zip").summary().text == library.summary(failure).text


def test_a_rerun_in_a_clone_of_another_name_shows_the_fix(serve, store, library):
    failure = serve(500)
    with closing(store.reader()) as reader:
        passed = {"rerun_of": failure, "passed_input": reader.overviews([failure])[failure].input}
    again = event("http.server", "GET /cart", {"url": "/cart", "status_code": 200, "commit": NEW}, status="ok")
    write(store, "again", again, event("note", "rerun", passed), at=T0 + 999, service="my-clone")
    assert library.summary(failure).standing.state == "fixed"


def test_a_failure_stays_the_same_one_when_an_edit_moves_its_line(store, library):
    for n, (commit, source) in enumerate([(OLD, "RATES[a]"), (NEW, "RATES[a]"), (NEW, "RATES[b]")]):
        frame = {"file": "tax.py", "function": "rate", "line": 7 + n, "source": source, "in_app": True}
        served = event("http.server", "GET /cart", {"status_code": 500, "commit": commit}, status="error")
        raised = event("exception", "KeyError", {"type": "KeyError", "frames": [frame]}, status="error", parent="s1")
        write(store, f"r{n}", served, raised, at=T0 + n)
    assert [(row.count, row.standing.first_commit) for row in library.list()] == [(1, NEW[:7]), (2, OLD[:7])]
