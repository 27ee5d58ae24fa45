import os
import shutil
from pathlib import Path

import pytest

from crumbs_core.storage.files import follower
from crumbs_mcp import CrumbsError, Library
from tests.support.stores import T0, event, write


def request(store, cid, path, code=200, error=None, **where):
    served = event("http.server", f"GET {path}", {"status_code": code}, status="error" if code >= 500 else "ok")
    thrown = [event("exception", error, {"type": error, "message": f"no {cid}"}, parent="s1")] if error else []
    for one in thrown:
        one["data"]["frames"] = [{"file": "a.py", "line": 3, "function": "f", "in_app": True}]
    write(store, cid, served, *thrown, **where)


def test_repeats_of_one_failure_are_one_row_with_a_count(store, library):
    for number in range(3):
        request(store, f"key{number}", f"/orders/{number}", 500, "KeyError", at=T0 + number)
    request(store, "other", "/orders/9", 500, "TypeError", at=T0 + 5)
    request(store, "fine", "/orders/9", at=T0 + 6)
    assert [(row.id, row.status, row.count) for row in library.list()] == [
        ("fine", "ok", 1),
        ("other", "failed", 1),
        ("key2", "failed", 3),
    ]
    assert "key2 FAILED x3 «GET /orders/2 -> 500: KeyError: no key2»" in library.list().text


def test_filters(store, library):
    request(store, "a", "/a", at=T0, service="api")
    request(store, "b", "/b", 500, at=T0 + 86_400)
    write(
        store,
        "c",
        event("span", "run", {"agent": "bot"}, session="s", phase="start"),
        event("note", "n", {"tag": "t"}),
        at=T0 + 9,
    )
    for arguments, expected in [
        ({"status": "failed"}, "b"),
        ({"status": "incomplete"}, "c"),
        ({"service": "api"}, "a"),
        ({"agent": "bot"}, "c"),
        ({"session": "s"}, "c"),
        ({"tag": "t"}, "c"),
        ({"since": "2026-03-03"}, "b"),
        ({"until": "2026-03-02"}, "ca"),
        ({"since": "2026-03-02T11:15:05+01:00", "until": "1h"}, "bc"),
    ]:
        assert "".join(row.id for row in library.list(**arguments)) == expected, arguments
    advice = "Recorded services: api, shop. Change or leave out service."
    assert library.list(service="apl").text == f"No bundle in {store.path} matches. {advice}"


def test_pages_skip_nothing_when_times_tie_and_bundles_arrive(store, library):
    for number in range(7):
        request(store, f"b{number}", "/", at=T0 + number // 4)
    seen, cursor = [], None
    for number in range(4):
        page = library.list(limit=2, cursor=cursor)
        seen, cursor = seen + [row.id for row in page], page.cursor
        request(store, f"new{number}", "/", at=T0 + 99)
    assert (sorted(seen), cursor) == ([f"b{number}" for number in range(7)], None)


def test_latest_is_the_newest_failure_and_a_request_before_its_command(store, library):
    request(store, "fine", "/", at=T0 + 50)
    assert library.summary().id == "fine"
    write(store, "command", event("process", "make", {"exit_code": 1}, status="error", duration_ms=60_000))
    request(store, "request", "/", 500, at=T0 + 10)
    write(store, "server-log", event("log", "server", {"message": "GET / 500"}, status="error"), at=T0 + 10.1)
    assert library.summary().id == "request"


def test_ids_are_taken_in_every_form_and_printed_as_short_as_is_unique(store, library):
    one, two = "4bf92f3577b34da6a3ce929d0e0e4736", "4bf92f3577ffffffffffffffffffffff"
    request(store, one, "/")
    assert "bundle 4bf92f35 " in library.summary("4bf").text
    request(store, two, "/")
    for given in (one, "4BF92F3577B", f"00-{one}-00f067aa0ba902b7-01"):
        assert "bundle 4bf92f3577b " in library.summary(given).text
    assert "4bf92f3577f ok" in library.list().text
    for given, message in [
        ("4bf9", "ambiguous"),
        ("beef", "No bundle has the id"),
        ("../key", "path"),
        (store.bundle_path(one), "path"),
    ]:
        with pytest.raises(CrumbsError, match=message):
            library.summary(given)


def test_an_empty_store_names_its_path_and_is_not_created(store, library):
    assert str(store.path) in library.list().text
    assert str(store.path) in library.search("x").text
    with pytest.raises(CrumbsError, match="nothing is recorded"):
        library.summary()
    assert not store.path.exists()


@pytest.mark.parametrize("small", [1000, 0], ids=["by looking at the files", "by the ledger"])
def test_the_index_follows_the_store_and_can_be_deleted_or_corrupt(store, library, monkeypatch, small):
    monkeypatch.setattr(follower, "_SMALL_STORE", small)
    request(store, "a", "/a")
    assert [row.events for row in library.list()] == [1]
    write(store, "a", event("exception", "KeyError", id="late"))
    assert [(row.events, row.status) for row in library.list()] == [(2, "failed")]
    before = library.list().text, library.search("KeyError").text
    shutil.rmtree(store.index)
    assert (library.list().text, library.search("KeyError").text) == before
    for path in store.index.iterdir():
        path.write_bytes(b"junk" * 5000)
    assert (library.list().text, library.search("KeyError").text) == before
    request(store, "b", "/b")
    os.remove(store.bundle_path("a"))
    assert library.summary().id == "b"


def test_a_bundle_that_was_copied_in_is_read_as_people_save_it(store, library, tmp_path):
    request(store, "a", "/a", 500, "KeyError")
    (tmp_path / "other/bundles/ticket 12").mkdir(parents=True)
    saved = b"\xef\xbb\xbf" + Path(store.bundle_path("a")).read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()
    (tmp_path / "other/bundles/ticket 12/a.jsonl").write_bytes(saved)
    assert Library(tmp_path / "other").summary().text == library.summary().text


def test_damage_is_named_and_everything_else_stays_readable(store, library):
    for cid in ("damaged", "newer", "whole"):
        request(store, cid, f"/{cid}", 500, "KeyError")
    path = Path(store.bundle_path("damaged"))
    path.write_bytes(b"\0\0garbage\n" + path.read_bytes().partition(b"\n")[2] + b'{"v":1,"torn')
    Path(store.bundle_path("newer")).write_text('{"v":9,"what":"ever"}\n')
    text = library.summary("damaged").text
    assert "Damaged: line 1 " in text and "last line is torn" in text and "KeyError" in text
    with pytest.raises(CrumbsError, match=r"format version 9.*Upgrade"):
        library.summary("newer")
    listing = library.list()
    assert ({row.id for row in listing}, len(listing.problems)) == ({"damaged", "whole"}, 2)


def test_a_link_out_of_the_store_is_not_followed(store, library, tmp_path):
    request(store, "a", "/a")
    shutil.move(store.bundle_path("a"), tmp_path / "outside")
    os.symlink(tmp_path / "outside", store.bundle_path("a"))
    with pytest.raises(CrumbsError, match="cannot be read"):
        library.events("a")


def test_a_store_that_cannot_hold_an_index_is_still_read(store, library):
    request(store, "a", "/needle")
    store.index.touch()  # unlike a mode, this stops root too
    assert [row.id for row in library.list()] == [match.id for match in library.search("needle")] == ["a"]


@pytest.mark.parametrize(
    "arguments", [{"status": "bad"}, {"since": "soon"}, {"limit": 0}, {"cursor": "x"}, {"max_tokens": 199}]
)
def test_a_bad_argument_is_named(library, arguments):
    with pytest.raises(CrumbsError, match=next(iter(arguments))):
        library.list(**arguments)


def test_a_run_is_listed_under_its_own_agent_though_its_calls_came_first(store, library):
    call = event("llm.call", "m-1", {"agent": "unknown_service"}, parent="s3")
    inner = event("span", "research", {"agent": "scout"}, parent="s3")
    write(store, "aa11", call, inner, event("span", "answer", {"agent": "clerk"}, status="ok"))
    assert [row.agent for row in library.list()] == ["clerk"]
