"""A ticket holds of other people's runs only what its findings rest on."""

import json
import re
from pathlib import Path

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_mcp import CrumbsError, Library
from crumbs_mcp._admin.audit.forget import choose
from crumbs_mcp._admin.audit.verify import verify
from crumbs_mcp._admin.export import other_runs
from tests.sharing.test_export import exported, imported, members
from tests.support.processes import crumbs
from tests.support.stores import T0, event, everything_on_disk, stored, write

CITED = "edit-7"


def renewal(store, number, fee=12.5):
    """A member renews a loan, which fails if the loan has no fee."""
    loan = {"id": number, "title": f"private title {number}", "fee": fee}
    asked = {
        "route": "/renew/<id>",
        "url": f"/renew/{number}?from=desk{number}x",
        "request_body": {"why": f"private reason {number}"},
    }
    read = {"statement": f"SELECT * FROM loans WHERE id = {number}", "operation": "SELECT", "table": "loans"}
    outcome = (
        {"status_code": 200, "response_body": {"note": f"private reply {number}"}} if fee else {"status_code": 500}
    )
    write(
        store,
        f"run-{number}",
        event(
            "http.server", "POST /renew/<id>", asked | outcome, status="ok" if fee else "error", session=f"tab{number}"
        ),
        event("db.query", "SELECT loans", read | {"rows": [loan], "row_count": 1, "primary_key": ["id"]}, parent="s1"),
        event(
            "log", "app", {"message": f"private line {number}", "caller": f"mail.py:{min(number, 7) // 7}"}, parent="s1"
        )
        if fee
        else event("exception", "TypeError", {"type": "TypeError", "message": "fee is None"}, parent="s1"),
        at=T0 + number * 10,
    )


@pytest.fixture
def failure(store):
    """Six members renew. The seventh fails, because an edit of two loans took the fee from theirs."""
    for number in range(1, 7):
        renewal(store, number)
    rows = [
        {"table": "loans", "operation": "UPDATE", "key": {"id": n}, "before": {"id": n, "fee": 12.5}}
        | {"after": {"id": n, "fee": fee}}
        for n, fee in ((40, 987.25), (7, None))
    ]
    write(
        store,
        CITED,
        event("http.server", "POST /edit", {"route": "/edit", "status_code": 200}, status="ok"),
        event("log", "app", {"message": "private remark"}, parent="s1"),
        event("db.query", "UPDATE loans", {"statement": "UPDATE loans", "operation": "UPDATE"}, parent="s1"),
        *(event("db.row", "UPDATE loans", row, parent="s3") for row in rows),
        at=T0 + 65,
    )
    renewal(store, 7, None)
    summary = Library(store.path).summary("run-7")
    assert "in all 6 passing runs" in summary.text and f"[{CITED}:e5]" in summary.text
    return summary


def private(content):
    wanted = [f"private {what} {n}" for what in ("title", "reason", "reply", "line") for n in range(1, 7)]
    return [text for text in (*wanted, "private remark", "tab1", "/renew/1", "desk1x") if text.encode() in content]


def test_no_form_holds_what_no_finding_needs(store, failure):
    zipped = b"".join(members(exported(store, "bug.zip", "run-7")).values())
    crumbs("share", "run-7")
    (link,) = store.shares.glob("*/page.html")
    for content in (zipped, exported(store, "bug.html", "run-7").read_bytes(), link.read_bytes()):
        assert private(content) == [] and b"private reason 7" in content and b"987.25" not in content
    assert Library("bug.zip").summary() == failure


def test_where_trials_run_out_privacy_goes_first(store, failure, monkeypatch):
    monkeypatch.setattr(other_runs, "_MAX_TRIALS", 0)
    monkeypatch.setattr(other_runs, "_MIN_TRIALS_PER_SUBJECT", 0)
    assert private(b"".join(members(exported(store, "bug.zip", "run-7")).values())) == []


def test_excerpts_serve_their_ticket_and_no_other_run(store, failure, tmp_path):
    other = FileStore(tmp_path / "other")
    imported(exported(store, "bug.zip", "run-7"), other)
    library = Library(other.path)
    assert library.summary("run-7") == failure
    assert [row.id for row in library.list()] == ["run-7"]
    assert verify(other).ok and not verify(other).notes and crumbs("--dir", "bug.zip", "verify")

    page = library.events(CITED, around=5).text
    assert '"seq":5' in page and "Excerpt:" in page and "Lost" not in page
    cited = library.summary(CITED)
    assert cited.text.startswith("EXCERPT") and not cited.findings and "No findings" not in cited.text

    renewal(other, 8, None)
    assert "passing runs" not in library.summary("run-8").text
    assert Library(exported(other, "again.zip", "run-7")).summary().findings == failure.findings
    with pytest.raises(CrumbsError, match="only an excerpt"):
        exported(other, "excerpt.zip", CITED)


def test_the_whole_bundle_replaces_its_excerpt(store, failure, tmp_path):
    other = FileStore(tmp_path / "other")
    imported(exported(store, "bug.zip", "run-7"), other)
    imported(exported(store, "edit.zip", CITED), other)
    assert stored(other, cid=CITED) == stored(store, cid=CITED) and not list(other.walk_excerpts(CITED))
    assert "Excerpt" not in Library(other.path).events(CITED).text
    assert Library(other.path).summary("run-7") == failure and verify(other).ok


def test_verify_and_forget_reach_excerpts(store, failure, tmp_path):
    other = FileStore(tmp_path / "other")
    imported(exported(store, "bug.zip", "run-7"), other)
    path = Path(dict(other.walk_excerpts())[CITED])
    path.write_bytes(path.read_bytes().partition(b"\n")[0] + b"\n")
    assert [fault["bundle"] for fault in verify(other).faults] == [CITED]
    assert [chosen.id for chosen in choose(other, [], ["POST /edit"])] == [CITED]
    maintenance_of(other).erase([CITED])
    assert not path.exists() and verify(other).ok
    maintenance_of(other).erase(["run-7"])
    assert not re.search(rb"12\.5(?!\d)", everything_on_disk(other))  # the fee, and not the seconds of a time


def test_the_manifest_marks_excerpts(store, failure):
    subject, *others = json.loads(members(exported(store, "bug.zip", "run-7"))["manifest.json"])["bundles"]
    assert subject["excerpts"] == {item["id"]: item["head"] for item in others} and "excerpt" not in subject
    assert all(item["excerpt"] for item in others) and [i["id"] for i in others if i["role"] == "cited"] == [CITED]


def test_an_export_keeps_word_of_lost_events(store, failure):
    path = Path(store.find("run-1"))
    path.write_bytes(path.read_bytes().partition(b"\n")[0] + b"\n")
    summary = Library(exported(store, "bug.zip", "run-1")).summary()
    assert summary.status == "incomplete" and "2 events were lost" in summary.text


def test_a_count_that_is_a_sample_stays_one_in_the_ticket(store, library):
    for number in range(64):
        reply = {"output": {"eta": "soon"} if number < 63 else {"arrival": "soon"}}
        run = event("span", "answer", {"agent": "clerk"}, status="ok")
        use = event("tool.call", "track", parent="s1"), event("tool.result", "track", reply, parent="s2", status="ok")
        write(store, f"run-{number:02}", run, *use, at=T0 + number)
    summary = library.summary("run-63")
    assert "in a sample of" in summary.text
    assert Library(exported(store, "bug.zip", "run-63")).summary() == summary


def test_a_parameter_that_a_finding_needs_does_not_bring_the_rest_of_its_url(store, library):
    for number, shelf in enumerate(["adult"] * 6 + ["Adult "]):
        passed = shelf == "adult"
        url = f"/members/reader{number}x/find?shelf={shelf}&words=private{number}x"
        request = {"route": "/members/<name>/find", "url": url, "status_code": 200 if passed else 500}
        status = "ok" if passed else "error"
        write(store, f"run-{number}", event("http.server", "GET /find", request, status=status), at=T0 + number)
    summary = library.summary("run-6")
    assert "shelf" in summary.text and "in all 6 passing runs" in summary.text
    ticket = exported(store, "bug.zip", "run-6")
    content = b"".join(members(ticket).values())
    assert Library(ticket).summary() == summary
    assert set(re.findall(rb"(?:reader|private)(\d)x", content)) == {b"6"}


def test_runs_that_are_only_counted_are_not_tried_one_by_one(store, monkeypatch):
    for number in range(1, 31):
        renewal(store, number)
    renewal(store, 31, None)
    summaries = []
    summarise = other_runs.summarise
    monkeypatch.setattr(other_runs, "summarise", lambda *given: summaries.append(given) or summarise(*given))
    text = exported(store, "bug.md", "run-31").read_text()
    assert "in all 30 passing runs" in text and len(summaries) == 2
    assert "in all 30 passing runs" in Library(exported(store, "bug.zip", "run-31")).summary().text
    assert len(summaries) < 40


def test_a_session_is_not_taken_for_another_persons_because_both_keys_are_masked(store, library):
    table = {"table": "web_session"}
    for number, who in enumerate(("own", "private stranger")):
        session = {"session_key": f"k{number}w8x2v6b4n1", "expires": number}
        row = table | {"operation": "DELETE", "key": {"session_key": session["session_key"]}, "before": session}
        request = {"route": "/logout", "request_body": {"who": who}, "status_code": 200}
        write(
            store,
            f"logout-{number}",
            event("http.server", "POST /logout", request, status="ok"),
            event("db.query", "DELETE web_session", table | {"operation": "DELETE"}, parent="s1"),
            event("db.row", "DELETE web_session", row, parent="s2"),
            at=T0 + number,
        )
    read = {"statement": "SELECT * FROM web_session WHERE session_key = ?", "params": ["k0w8x2v6b4n1"]}
    write(
        store,
        "visit",
        event("http.server", "GET /loans", {"route": "/loans", "status_code": 500}, status="error"),
        event("db.query", "SELECT web_session", table | read | {"operation": "SELECT", "row_count": 0}, parent="s1"),
        at=T0 + 5,
    )
    assert "logout-1" not in library.summary("visit").text
    assert b"stranger" not in b"".join(members(exported(store, "bug.zip", "visit")).values())
