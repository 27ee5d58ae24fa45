"""What is particular to Gemini CLI, Copilot CLI and OpenCode."""

import json
import sqlite3
from contextlib import closing

import pytest

from crumbs_recorder._shared.ids import bundle_id
from tests.support.stores import everything_on_disk, stored
from tests.support.transcripts import FOLDER, Copilot, Gemini, OpenCode, imported, rename


def statuses(store):
    return [event["status"] for event in stored(store, "tool.result")]


def test_gemini_keeps_what_was_rewound_and_says_so(store):
    run = rename(Gemini(1))
    imported(store, run.add({"$rewindTo": run.records[1]["id"]}).prompt("Start again").save())

    assert len(stored(store, "file.edit")) == 1
    assert [event["name"] for event in stored(store, "state")] == ["rewind"]


@pytest.mark.parametrize(("indent", "sort_keys"), [(2, False), (2, True), (None, False)])
def test_a_gemini_document_and_the_log_that_resumes_it_are_one_run(store, indent, sort_keys):
    run = rename(Gemini(1))
    path, messages = run.save(), list({record["id"]: record for record in run.records[1:]}.values())
    document = path.with_suffix(".json")
    document.write_text(
        json.dumps({**run.records[0], "messages": messages}, indent=indent, sort_keys=sort_keys), encoding="utf-8"
    )
    imported(store, document)

    assert statuses(store) == ["error", "ok", "ok"]
    assert imported(store, run.prompt("More").save())[0].bundles == {run.id: 1}


def test_a_cancelled_gemini_call_is_denied(store):
    run = Gemini(1).prompt("Write").tool("write_file", {"file_path": "a", "content": "1"}, status="cancelled")
    imported(store, run.save())

    assert (statuses(store), stored(store, "file.edit")) == (["denied"], [])


def test_a_copilot_result_without_a_success_field_is_unknown(store):
    run = Copilot(1).prompt("Look").tool("view", {"path": "a"}, result={"content": "1"})
    imported(store, run.tool("bash", {"command": "rm a"}, success=False, error={"code": "denied"}).save())

    assert statuses(store) == ["unknown", "denied"]


def test_a_copilot_subagent_leaves_its_parents_file(store):
    run = Copilot(1).prompt("Delegate").event("tool.execution_start", toolCallId="t", toolName="task")
    run.agent = "a7"
    run.event("subagent.started", toolCallId="t").prompt("Count").shell("wc").say("3")
    run.agent = None
    imported(store, run.event("tool.execution_complete", toolCallId="t", success=True).say("3").save())

    (result,) = stored(store, "tool.result", run.id)
    assert [event["name"] for event in stored(store, "tool.call", result["data"]["subagent"])] == ["bash"]
    assert [event["data"]["text"] for event in stored(store, "message", run.id)] == ["Delegate", "3"]


def test_an_opencode_call_gets_its_result_when_its_row_changes(store):
    run = OpenCode(1).prompt("Test").tool("bash", {"command": "make"}, status="running")
    imported(store, run.save())
    run.records[-1]["parts"][0]["state"] |= {"status": "completed", "metadata": {"exit": 2}}
    imported(store, run.save())

    assert (len(stored(store, "tool.call")), statuses(store)) == (1, ["error"])


def test_opencode_is_read_through_its_log_and_its_other_tables_are_not(store):
    parent = rename(OpenCode(1))
    with closing(sqlite3.connect(path := parent.save())) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE account(x); INSERT INTO account VALUES('zebra')")
        rename(OpenCode(2, parent=parent.id)).save()
        imported(store, path)

    assert [root["session"] for root in stored(store, "span")] == [bundle_id(parent.id)] * 2
    assert b"zebra" not in everything_on_disk(store)


def test_opencodes_export_and_its_older_files_hold_the_same_run(store, project):
    run = rename(OpenCode(1))
    info = {"id": run.id, "directory": FOLDER, "time": {"created": run.row[-1]}}
    files = {"export.json": {"info": info, "messages": run.records}, f"storage/session/p/{run.id}.json": info}
    for record in run.records:
        key, (part,) = record["info"]["id"].replace("-", "_"), record["parts"]
        record["info"]["id"] = key
        files |= {f"storage/message/{run.id}/{key}.json": record["info"], f"storage/part/{key}/p.json": part}
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(json.dumps(content, indent=2), encoding="utf-8")
    results = imported(store, "storage/session", "export.json", run.save())

    assert [result.bundles.total() > 0 for result in results] == [True, False, False]
    assert [result.problem for result in results] == [None] * 3
    assert statuses(store) == ["error", "ok", "ok"]
