"""What holds for every vendor."""

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.importers.formats.transcripts import builder
from crumbs_recorder._shared.ids import bundle_id
from tests.support.stores import T0, everything_on_disk, stored
from tests.support.transcripts import FOLDER, VENDORS, imported, rename

each_vendor = pytest.mark.parametrize("vendor", VENDORS)


def gist(store):
    """Without what differs between stores and files."""
    events = [event for event in stored(store) if event["kind"] != "span"]
    return sorted((e["id"], e["kind"], e["name"], e["parent"], e.get("status"), str(e["data"])) for e in events)


@each_vendor
def test_a_run_becomes_one_bundle_of_the_same_events(store, library, vendor):
    run = rename(VENDORS[vendor](1))
    (result,) = imported(store, run.save())

    assert (list(result.bundles), result.problem, result.remarks) == ([bundle_id(run.id)], None, [])
    (root,) = stored(store, "span")
    assert (root["name"], root["status"]) == ("Rename WINDOW", "ok")
    assert [root["data"][key] for key in ("agent", "run_id", "project")] == [vendor, run.id, FOLDER]
    said = [(event["name"], event["data"]["text"]) for event in stored(store, "message")]
    assert said == [("user", "Rename WINDOW"), ("assistant", "Renamed.")]
    calls = [(event["data"]["category"], event["data"].get("command")) for event in stored(store, "tool.call")]
    assert calls == [("command", "pytest"), ("edit", None), ("command", "pytest")]
    outcomes = [(event["status"], event["data"].get("exit_code")) for event in stored(store, "tool.result")]
    assert outcomes == ([] if vendor == "cursor" else [("error", 1), ("ok", None), ("ok", 0)])
    assert "Rename WINDOW" in library.summary(run.id).text


@each_vendor
def test_an_edit_has_both_sides_and_leads_up_to_its_own_prompt(store, vendor):
    run = VENDORS[vendor](1).prompt("Hello").say("Hello.")
    imported(store, rename(run).prompt("Thanks").save())

    (event,) = stored(store, "file.edit")
    sides = [event["data"][key] for key in ("path", "before", "after")]
    assert sides == [f"{FOLDER}/limits.py", "WINDOW = 60\n", "WINDOW_SECONDS = 60\n"]
    assert event["status"] == ("unknown" if vendor == "cursor" else "ok")
    by_id = {each["id"]: each for each in stored(store)}
    while event["name"] != "user":
        event = by_id[event["parent"]]
    assert event["data"]["text"] == "Rename WINDOW"


@each_vendor
def test_a_file_that_is_imported_as_it_grows_gives_what_the_whole_one_does(store, tmp_path, vendor):
    run = rename(rename(VENDORS[vendor](1)))
    whole = run.records
    for length in range(1, len(whole) + 1):
        run.records = whole[:length]
        imported(store, path := run.save())
    imported(at_once := FileStore(tmp_path / "at-once"), path)

    assert gist(store) == gist(at_once)
    assert imported(store, path)[0].bundles.total() == 0


@each_vendor
def test_secrets_are_masked_and_the_vendors_files_only_read(store, vendor):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    run = VENDORS[vendor](1).prompt(f"Mail ada@lovelace.org the key {key}").shell(f"login {key}", key)
    path = run.edit("app.py", "TOKEN = None", f"TOKEN = '{key}'").say(f"I used {key}.").save()
    before = {each: (each.read_bytes(), each.stat().st_mtime_ns) for each in path.parent.iterdir()}
    imported(store, path)

    assert len(stored(store, "file.edit")) == 1
    assert key.encode() not in everything_on_disk(store)
    assert b"lovelace" not in everything_on_disk(store)
    assert before == {each: (each.read_bytes(), each.stat().st_mtime_ns) for each in path.parent.iterdir()}


def test_a_secret_from_an_earlier_import_is_masked_where_it_comes_back(store):
    run = VENDORS["claude"](1).prompt("Log in").shell("cat .env", "DB_PASSWORD=velvet-otter-1987")
    imported(store, run.save())
    imported(store, run.say("I will try velvet-otter-1987 first.").save())

    assert b"velvet-otter" not in everything_on_disk(store)


@each_vendor
def test_a_long_run_that_is_stored_in_pieces_is_the_same_run(store, tmp_path, monkeypatch, vendor):
    run = VENDORS[vendor](1)
    for _ in range(5):
        rename(run)
    imported(at_once := FileStore(tmp_path / "at-once"), path := run.save())
    monkeypatch.setattr(builder, "_MAX_EVENTS_HELD", 12)
    monkeypatch.setattr(builder, "_EVENTS_HELD_BACK", 6)
    imported(store, path)

    assert gist(store) == gist(at_once)
    assert [root["data"] for root in stored(store, "span")] == [root["data"] for root in stored(at_once, "span")]
    assert imported(store, path)[0].bundles.total() == 0


def test_one_search_names_every_run_although_one_fills_the_page(store, library):
    long = VENDORS["codex"](2, at=T0 + 600)
    for number in range(30):
        long.prompt(f"WINDOW, part {number}")
    imported(store, rename(VENDORS["claude"](1)).save(), long.save())
    first, *_, spread, _ = library.search("WINDOW").text.split("\n")[1:]

    assert " codex message user" in first and spread.endswith("2 bundles: 00000002 codex (31), 00000001 claude (4)")
