"""Healthy work that looks like a fault has no finding about rows, and what a finding says is true."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.processes import crumbs
from tests.support.stores import T0, event, write

FIRST, SECOND = "a" * 32, "b" * 32


def request(name="POST /work", **data):
    return event("http.server", name, {"method": name.split()[0], "status_code": 200, **data}, status="ok")


def query(statement, params=None, at=None, took=1, **data):
    words = statement.split()
    data = {"system": "postgresql", "database": "one", "operation": words[0], "table": "bins", **data}
    fields = {"parent": "s1", "status": "ok", "duration_ms": took} | ({"ts": T0 + at} if at else {})
    return event("db.query", f"{words[0]} bins", {"statement": statement, "params": params, **data}, **fields)


def titles(library, bundle=FIRST):
    return [finding.title for finding in library.summary(bundle).findings]


def test_healthy_requests_have_no_findings(library, project):
    shutil.copy(Path(__file__).with_name("healthy_app.py"), project / "app.py")
    stories = json.loads(crumbs("run", "--", sys.executable, "app.py").stdout)
    assert len(stories) == 14
    assert {story: found for story, bundle in stories.items() if (found := titles(library, bundle))} == {}
    assert "Changes to these rows" not in library.summary(stories["a new row with a value that older rows had"]).text


@pytest.mark.parametrize(("seen", "lost"), [(5, True), (4, False)])
def test_a_read_that_waited_for_the_other_writer_loses_no_update(store, library, seen, lost):
    def update(before, after, at, parent):
        row = {"table": "bins", "database": "one", "key": {"id": 1}}
        row |= {"before": {"id": 1, "n": before}, "after": {"id": 1, "n": after}}
        statement = query("UPDATE bins SET n = %s WHERE id = %s", [after, 1], at, row_count=1, in_transaction=True)
        image = event("db.row", "UPDATE bins", row, parent=parent, ts=T0 + at + 0.01)
        return statement, image, query("COMMIT", at=at + 1, table=None)

    read = query("SELECT n FROM bins WHERE id = %s FOR UPDATE", [1], 1.5, 600, rows=[{"n": seen}], row_count=1)
    write(store, FIRST, request(), *update(5, 4, 1, "s2"))
    write(store, SECOND, request(), read, *update(4, 3, 3, "s3"))
    assert any(title.startswith("Lost update") for title in titles(library, SECOND)) == lost


@pytest.mark.parametrize(
    ("statuses", "replies", "twice"),
    [
        ((504, 200), (None, {"id": 2}), True),
        ((503, 200), (None, {"id": 2}), True),
        ((200, 200), ({"id": 1}, {"id": 2}), True),
        ((429, 200), (None, {"id": 2}), False),
        ((200, 200), ({"done": False}, {"done": True}), False),
    ],
)
def test_a_call_that_was_turned_down_or_polls_is_not_applied_twice(store, library, statuses, replies, twice):
    sent = {"method": "POST", "url": "http://partner/jobs", "request_body": {"n": 1}}
    calls = [
        event("http.client", "POST partner", sent | {"status_code": status, "response_body": reply}, parent="s1")
        for status, reply in zip(statuses, replies, strict=True)
    ]
    write(store, FIRST, request(), *calls)
    assert any("applied twice" in title for title in titles(library)) == twice


def test_writes_to_two_databases_or_with_hidden_values_are_not_applied_twice(store, library):
    shards = [query("INSERT INTO bins VALUES (%s)", [1], row_count=1, database=name) for name in ("one", "two")]
    hidden = [query("INSERT INTO bins (photo) VALUES (%s)", ["<900 bytes>"], row_count=1)] * 2
    write(store, FIRST, request(), *shards, *hidden)
    write(store, SECOND, request("POST /other"), shards[0], shards[0])
    assert titles(library) == [] and "ran 2 times with identical values" in titles(library, SECOND)[0]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ([], "ran 12 times; "),
        ([query("SELECT n FROM bins WHERE id = $1", folded=500)], "ran 512 times; "),
        ([event("gap", "events were dropped", {"count": 3})], "ran at least 12 times; "),
    ],
)
def test_repeats_are_counted_exactly_and_unrecorded_values_are_not_called_the_same(store, library, more, said):
    write(store, FIRST, request(), *[query("SELECT n FROM bins WHERE id = $1", took=20)] * 12, *more)
    assert any(said in title for title in titles(library)), titles(library)


def test_requests_that_each_make_a_query_once_repeat_nothing(store, library):
    requests = [request() | {"id": f"r{n}", "parent": "s1"} for n in range(12)]
    reads = [query("SELECT n FROM bins WHERE id = $1", [n]) | {"parent": f"r{n}"} for n in range(12)]
    write(store, FIRST, event("test", "test_many", status="ok"), *requests, *reads)
    assert titles(library) == []


def test_a_test_that_rolls_back_and_a_rollback_elsewhere_lose_no_writes(store, library):
    insert = query("INSERT INTO bins VALUES (1)", row_count=1)
    write(store, FIRST, event("test", "test_one", status="ok"), insert, query("ROLLBACK", rolled_back=["s2"]))
    write(store, SECOND, request(), insert, query("ROLLBACK", database="two"))
    assert titles(library) == titles(library, SECOND) == []
