"""The rest imports, and what was skipped is said."""

import copy
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats import transcripts
from tests.support.stores import stored
from tests.support.transcripts import VENDORS, Claude, Codex, Cursor, OpenCode, imported, rename

each_line_format = pytest.mark.parametrize("vendor", [name for name in VENDORS if name != "opencode"])


def texts(store):
    return [event["data"]["text"] for event in stored(store, "message")]


@each_line_format
def test_a_torn_last_line_waits_for_the_next_import(store, vendor):
    run = rename(VENDORS[vendor](1)).prompt("More")
    (path := run.save()).write_bytes(run.content()[:-9])

    assert imported(store, path)[0].remarks == ["its last line is unfinished; the next import will try it again"]
    assert texts(store) == ["Rename WINDOW", "Renamed."]
    imported(store, run.save())
    assert (texts(store), stored(store, "gap")) == (["Rename WINDOW", "Renamed.", "More"], [])


@each_line_format
def test_nul_runs_and_a_broken_line_cost_no_record(store, vendor):
    run = rename(VENDORS[vendor](1))
    first, second, *rest = run.content().splitlines(keepends=True)
    (path := run.save()).write_bytes(b"".join([b"\0" * 99, first, b'{"torn\n', b"\0" * 5000, second, *rest]))

    (result,) = imported(store, path)
    assert result.remarks == ["skipped a run of NUL bytes", "skipped 1 record: not a whole JSON object"]
    assert (texts(store), len(stored(store, "gap"))) == (["Rename WINDOW", "Renamed."], 1)


@each_line_format
def test_lone_surrogates_and_line_separators_stay_within_their_record(store, library, vendor):
    run = VENDORS[vendor](1).prompt("half \udcb2 and\u2028限流窗口 app/limits.py")
    (path := run.save()).write_bytes(run.content().replace(b"\\u2028", "\u2028".encode()))
    imported(store, path)

    assert texts(store) == ["half ? and\u2028限流窗口 app/limits.py"]
    assert all(library.search(query).matches for query in ("窗口", "app/limits.py"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@each_line_format
def test_a_file_that_was_saved_on_windows_is_the_same_run(store, vendor, encoding):
    run = rename(VENDORS[vendor](1))
    imported(store, path := run.save())
    path.write_bytes(run.content().decode().replace("\n", "\r\n\r\n").encode(encoding))

    (result,) = imported(store, path)
    assert (result.bundles, result.remarks) == ({run.id: 0}, [])


@each_line_format
def test_unknown_record_types_are_counted(store, vendor):
    run = rename(VENDORS[vendor](1)).add({"type": "hologram"}).add({"type": "hologram"})

    assert imported(store, run.save())[0].remarks == ["skipped 2 records: unknown type hologram"]


def test_a_line_of_50_mb_keeps_its_start_and_end_and_says_so(store):
    output = "first\n" + "and so on\n" * 5_000_000 + "3 failed"
    (result,) = imported(store, Claude(1).prompt("Test").shell("make", output).say("Done").save())

    kept = stored(store, "tool.result")[0]["data"]["output"]
    assert (kept[:5], kept[-8:], "<cut: " in kept, texts(store)) == ("first", "3 failed", True, ["Test", "Done"])
    assert result.remarks == ["line 3 has 55 MB; what was cut from it leaves a marker"]


@each_line_format
def test_a_file_that_its_vendor_rewrote_loses_and_repeats_nothing(store, vendor):
    run = rename(VENDORS[vendor](1))
    first_turn = len(run.records)
    imported(store, run.prompt("Taken back").say("Gone").save())
    taken_back = run.records[first_turn:]
    run.prompt("Instead").say("Here")
    run.records = [record for record in run.records if record not in taken_back]
    imported(store, run.save())

    assert texts(store) == ["Rename WINDOW", "Renamed.", "Taken back", "Gone", "Instead", "Here"]


def test_a_locked_database_is_named_and_the_other_files_import(store):
    with closing(sqlite3.connect(path := rename(OpenCode(1)).save())) as database:
        database.execute("BEGIN EXCLUSIVE")
        locked, other = imported(store, path, rename(Claude(2)).save())

    assert ("locked" in locked.problem, other.problem) == (True, None)
    assert imported(store, path)[0].bundles.total()


def test_unsupported_formats_are_called_that(store):
    newer = Codex(1)
    newer.records = [{"schema": 9, "items": []}]
    (old := Cursor(2).save().with_suffix(".txt")).write_text("user:\nhello\n", encoding="utf-8")
    for name, table in (("opencode.db", "session_v2"), ("state.vscdb", "cursorDiskKV")):
        with closing(sqlite3.connect(name)) as database:
            database.execute(f"CREATE TABLE {table}(id)")
    Path("list.json").write_text(json.dumps(rename(Claude(4)).records, indent=2), encoding="utf-8")
    results = imported(
        store, "list.json", newer.save(), Codex(3).line("hologram").save(), old, "opencode.db", "state.vscdb"
    )

    assert ["unsupported" in result.problem for result in results] == [True] * 6
    assert stored(store) == []


def test_a_vendors_whole_folder_gives_only_its_transcripts(store):
    rename(Codex(1)).save()
    (Path.home() / ".codex/auth.json").write_text('{"account": "zebra"}\n', encoding="utf-8")
    (Path.home() / ".codex/history.jsonl").write_text('{"text": "Rename", "ts": 1}\n', encoding="utf-8")

    assert [result.side_file for result in imported(store, Path.home() / ".codex")] == [True, True, False]


def spoiled(value, wrong):
    """Copies of a record with one field at a time replaced."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for replacement in (wrong, *spoiled(value[key], wrong)):
            other = copy.copy(value)
            other[key] = replacement
            yield other


@each_line_format
@pytest.mark.parametrize("wrong", [None, -(10**30), [[]], {"x": {}}], ids=str)
def test_a_field_of_the_wrong_type_costs_at_most_its_record(vendor, wrong):
    run = rename(VENDORS[vendor](1))
    good = run.prompt("Last").records[:]
    for number, record in enumerate(good[1:-1], 1):
        for other in spoiled(record, wrong):
            run.records = [*good[:number], other, *good[number + 1 :]]
            drafts = list(transcripts.read(File(Path("transcript"), content=run.content())))
            assert any(draft["data"].get("text") == "Last" for draft in drafts), other
