"""A bundle that lost events says so, and is never OK."""

from pathlib import Path

import pytest

from crumbs_core.storage.files import follower
from tests.support.processes import crumbs
from tests.support.stores import T0, event, write


def request(store, cid, *more, status="ok", at=T0):
    steps = [event("log", "app", {"message": f"step {n}"}, parent="s1") for n in range(3)]
    write(store, cid, event("http.server", "GET /pay", status=status), *steps, *more, at=at)
    return Path(store.find(cid))


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(("kept", "status"), [(0, "error"), (1, "ok"), (3, "ok")])
def test_a_shortened_file_says_how_many_events_are_lost(store, library, indexed, kept, status):
    path = request(store, "aa11", status=status)
    if indexed:
        library.list()
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:kept]))
    summary, lost = library.summary("aa11"), 4 - kept
    assert summary.status == "incomplete" and summary.text.startswith("INCOMPLETE")
    assert f"Lost: {lost} event" in summary.text and "No findings" not in summary.text
    assert f"Lost: {lost} event" in library.events("aa11").text
    listing = library.list()
    assert [(row.id, row.status) for row in listing] == [("aa11", "incomplete")] and f"{lost} lost" in listing.text


def test_a_large_store_notices_the_loss_when_the_bundle_is_asked_for(store, library, monkeypatch):
    monkeypatch.setattr(follower, "_SMALL_STORE", 0)
    path = request(store, "aa11")
    library.list()
    path.write_bytes(b"")
    assert "Lost: 4 events" in library.summary("aa11").text
    assert [row.status for row in library.list()] == ["incomplete"]


def test_a_gap_or_a_damaged_line_is_not_ok_and_a_failure_stays_one(store, library):
    gap = event("gap", "events lost", {"reason": "the queue was full", "lost": 7})
    request(store, "aa11", gap)
    request(store, "bb22", gap, status="error")
    path = request(store, "cc33")
    path.write_text(path.read_text().replace('"seq":3', '"seq":'))
    request(store, "dd44")
    expected = {"aa11": "incomplete", "bb22": "failed", "cc33": "incomplete", "dd44": "ok"}
    assert {row.id: row.status for row in library.list()} == expected
    assert {cid: library.summary(cid).status for cid in expected} == expected


def test_a_run_that_lost_events_is_no_peer(store, library):
    for number in range(6):
        request(store, f"peer-{number}", event("gap", "events lost", {"lost": 1}), at=T0 + number)
    request(store, "aa11", event("db.query", "SELECT plans", {"statement": "SELECT 1"}, parent="s1"), at=T0 + 9)
    assert "passing runs" not in library.summary("aa11").text


def test_verify_and_doctor_name_an_empty_key(store):
    request(store, "aa11")
    (store.path / "key").write_text("")
    assert "FAULT: key: empty" in crumbs("verify", status=1).stdout
    assert "key is empty" in crumbs("doctor").stdout
