"""`crumbs push` and `crumbs pull`, with a real server on PostgreSQL."""

import json
import random
from contextlib import closing
from pathlib import Path

import pytest

from crumbs_core.model.lines import reseal_record
from crumbs_core.model.page_recordings import SCREENSHOTS_MEDIA_TYPE
from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.interface import Filter
from crumbs_core.storage.opening import open_store
from crumbs_core.storage.remote import adopting, parts
from crumbs_core.storage.remote.errors import Rejected, Unreachable
from crumbs_mcp import Library
from crumbs_mcp._admin.audit.verify import verify
from tests.sharing.test_trace_excerpts import PROGRAM, SHOP
from tests.support.processes import recorded
from tests.support.serving import serving
from tests.support.stores import attached, event, write
from tests.support.team import shared_team


def contents(store):
    with closing(store.reader()) as reader:
        return {entry.id: list(reader.sealed_lines(entry.id)) for entry in reader.entries(Filter())}


def outcomes(printed):
    return {row["id"]: row["outcome"] for row in (json.loads(line) for line in printed.splitlines() if line[0] == "{")}


def logs(*names):
    return [event("log", name, id=name) for name in names]


def test_a_push_keeps_hashes_and_attachments_and_only_adds_what_is_new(store, team, tokens, cli):
    write(store, "one", event("span", "work", status="ok"), attached({"rows": [1, 2]}))
    write(store, "two", *logs("a"))
    assert "Would send 2 bundles" in cli("push", "--dry-run") and not contents(team.store)
    assert "Pushed 2 bundles" in cli("push")
    write(store, "two", *logs("b"))
    assert outcomes(cli("push", "--json")) == {"one": "there", "two": "stored"}
    assert contents(team.store) == contents(store) and verify(team.store).ok
    assert json.loads(cli("attachment", "one")) == {"rows": [1, 2]}


def test_nothing_that_is_read_from_one_project_is_written_to_another(store, team, tokens, cli, monkeypatch):
    write(store, "one", *logs("a"))
    cli("push")
    other = shared_team().project()
    monkeypatch.setenv("CRUMBS_WRITE_TOKEN", other.write)
    for command in (["push"], ["tag", "one", "seen"], ["note", "one", "private"], ["rerun", "one", "--yes"]):
        assert "are for different projects" in cli(*command, status=2)
    assert not contents(other.store)


def test_ids_and_filters_choose_what_is_pushed(store, team, tokens, cli):
    for cid, status in (("good", "ok"), ("bad", "error"), ("other", "ok")):
        write(store, cid, event("span", "work", status=status))
    cli("push", "--status", "failed")
    cli("push", "goo")
    assert contents(team.store).keys() == {"good", "bad"}
    assert "No bundle has the id" in cli("push", "absent", status=2)


def test_a_bundle_that_grew_on_both_sides_gets_the_missing_events(store, team, tokens, cli):
    write(store, "one", *logs("a"))
    cli("push")
    assert "Put outage on 1 bundle" in cli("tag", "one", "outage")
    assert "as e3" in cli("note", "one", "seen on staging")
    write(store, "one", *logs("b"), attached({"late": True}, id="c"))
    cli("push")
    cli("push")
    assert [json.loads(line)["name"] for line in contents(team.store)["one"]] == ["a", "tag", "note", "b", "data"]
    assert verify(team.store).ok


def test_only_a_reader_learns_what_was_left_out(store, team, tokens, cli, operate, monkeypatch):
    for cid in ("new", "taken", "gone"):
        write(store, cid, *logs("mine"))
    for cid in ("taken", "gone"):
        write(team.store, cid, *logs("theirs"))
    operate("forget", "gone")
    theirs = contents(team.store)["taken"]
    with monkeypatch.context() as writer_only:
        writer_only.delenv("CRUMBS_READ_TOKEN")
        printed = cli("push", "--json")
    assert set(outcomes(printed).values()) == {"sent"} and "CRUMBS_READ_TOKEN" in printed
    assert contents(team.store) == {"new": contents(store)["new"], "taken": theirs}
    assert outcomes(cli("push", "--json", status=1)) == {"new": "there", "taken": "different", "gone": "removed"}
    assert "Not taken: gone: the team's store has pruned or forgotten it" in cli("push", status=1)


def test_a_large_bundle_goes_in_parts_and_an_interrupted_push_goes_on(store, team, tokens, cli, monkeypatch):
    dice = random.Random(1)
    write(store, "large", *(attached({"n": [dice.randrange(99) for _ in range(300)]}) for _ in range(30)))
    for module in (parts, adopting):
        monkeypatch.setattr(module, "USUAL_BYTES", 5000)
    post, starts = adopting._post, []

    def post_until_the_third(connection, name, body):
        if name == adopting.ADOPT:
            starts.append(next(parts.decode(body)).start)
            if len(starts) == 3:
                raise Unreachable("The server is away.")
        return post(connection, name, body)

    monkeypatch.setattr(adopting, "_post", post_until_the_third)
    assert "The server is away" in cli("push", status=2)
    assert 0 < len(contents(team.store)["large"]) == starts[2] and verify(team.store).ok
    cli("push")
    assert starts[3] == starts[2] and contents(team.store) == contents(store) and verify(team.store).ok


def test_a_folders_server_that_takes_small_requests_gets_all_that_fits(store, cli, tmp_path, monkeypatch):
    write(store, "long", *(attached({"text": "word " * 2000, "n": number}) for number in range(20)))
    write(store, "wide", *logs("a"), attached({"text": "word " * 20_000}))
    (tmp_path / "server").mkdir()
    with serving(tmp_path / "server", "--max-body", "50kB", CRUMBS_READ_TOKEN="r", CRUMBS_WRITE_TOKEN="w") as served:
        for name, value in {"URL": served.url, "READ_TOKEN": "r", "WRITE_TOKEN": "w"}.items():
            monkeypatch.setenv(f"CRUMBS_{name}", value)
        printed = cli("push", status=1)
    assert "Pushed 1 bundle" in printed and "Not taken: wide" in printed and "413" in printed
    assert contents(served.store)["long"] == contents(store)["long"] and verify(served.store).ok


def test_transcripts_and_screenshots_stay_unless_asked_for(store, team, tokens, cli):
    for cid in ("session", "other-session"):
        write(store, cid, event("span", "fix it", {"agent": "bot", "transcript": "a.jsonl"}))
    for cid in ("test", "other-test"):
        write(store, cid, attached({"frames": ["pixels"]}, SCREENSHOTS_MEDIA_TYPE))
    cli("push", "other-test", "--screenshots")
    printed = cli("push")
    assert "Left out 2 runs of coding agents" in printed and "screenshots of 1 bundle" in printed
    assert contents(team.store).keys() == {"test", "other-test"}
    assert "pixels" in cli("attachment", "other-test") and b"were left out" in contents(team.store)["test"][0]
    cli("push", "session")
    assert "session" in contents(team.store) and "other-session" not in contents(team.store)
    cli("push", "--transcripts", "--agent", "bot")
    assert "other-session" in contents(team.store)


@pytest.mark.parametrize(
    "change",
    [
        {"cid": "other"},
        {"seq": 2},
        {"ts": "soon"},
        {"ts": None},
        {"kind": 1},
        {"data": []},
        {"excerpt": True},
        {"attachment": {"sha256": "0" * 64, "size": 1, "media_type": "application/json"}},
    ],
)
def test_the_server_refuses_what_no_store_would_hold(store, team, tokens, change):
    write(store, "one", *logs("a"))
    good = contents(store)["one"]
    bad = [reseal_record(json.loads(good[0]) | {"cid": "bad"} | change, "")[0]]
    connection = open_store().writing
    refused = adopting.send_parts(connection, [*parts.split("bad", bad, {}), *parts.split("one", good, {})])
    assert refused.keys() == {"bad"} and contents(team.store) == {"one": good}
    whole = parts.encode(next(parts.split("one", good, {})))
    for body in (b"[]\n", whole[:-5], whole.replace(b'"name":"a"', b'"name":"b"'), whole * 2):
        with pytest.raises(Rejected):
            connection.post(adopting.ADOPT, body)


def test_a_pulled_bundle_and_a_pushed_export_give_the_same_summary(store, team, cli, request, monkeypatch):
    Path("parse.py").write_text(SHOP, encoding="utf-8")
    recorded(PROGRAM)
    cli("export", "run-5", "-o", "local.zip")
    request.getfixturevalue("tokens")
    cli("--dir", "local.zip", "push")
    assert contents(team.store).keys() == {"run-5"} and verify(team.store).ok
    assert Library().summary("run-5").text == Library("local.zip").summary("run-5").text

    whole = shared_team().project()
    monkeypatch.setenv("CRUMBS_READ_TOKEN", whole.read)
    monkeypatch.setenv("CRUMBS_WRITE_TOKEN", whole.write)
    cli("push")
    monkeypatch.delenv("CRUMBS_WRITE_TOKEN")
    summary = Library().summary("run-5")
    assert summary.suspects[0].function == "rate" and summary.text == Library(store.path).summary("run-5").text
    assert "crumbs --dir" in cli("pull", "run-5", "--dir", "offline")
    assert contents(FileStore("offline")) == {"run-5": contents(store)["run-5"]} and verify(FileStore("offline")).ok
    assert Library("offline").summary("run-5").text == summary.text
    assert "already" in cli("pull", "run-5", "--dir", "offline")
    cli("export", "run-5", "-o", "team.zip")
    assert Library("team.zip").summary("run-5").text == Library("local.zip").summary("run-5").text


def test_commands_say_what_they_lack(store, team, cli, monkeypatch):
    write(store, "one", *logs("a"))
    write(team.store, "one", *logs("b"))
    assert "CRUMBS_URL" in cli("push", status=2) and "CRUMBS_URL" in cli("pull", "one", status=2)
    for name, value in team.reading(shared_team().server.url).items():
        monkeypatch.setenv(name, value)
    write(store, "two", *logs("a"))
    for arguments in (["push", "two"], ["tag", "one", "x"], ["note", "one", "x"]):
        assert "CRUMBS_WRITE_TOKEN" in cli(*arguments, status=2)
    assert "has a different bundle" in cli("pull", "one", status=2)
    assert "crumbs export" in cli("share", "one", status=2)
