import json

import pytest
import zstandard

from tests.support.stores import stored
from tests.support.transcripts import FOLDER, Codex, imported, patch, rename, run_id

PATCH = patch("a.py", "x = 1", "x = 2")
APPLIED = "Success. Updated the following files:\nM a.py"


def texts(store, cid=None):
    return [event["data"]["text"] for event in stored(store, "message", cid)]


@pytest.mark.parametrize(
    ("output", "status", "code"),
    [
        (json.dumps({"output": "no", "metadata": {"exit_code": 2}}), "error", 2),
        ("Exit code: 0\nWall time: 1 s\nOutput:\nExit code: 1", "ok", 0),
        ("Chunk ID: 1\nProcess running with session ID 4\nOutput:\n", "unknown", None),
        ("exec command rejected by user", "denied", None),
        ("some words", "unknown", None),
    ],
)
def test_the_outcome_comes_from_the_header_alone(store, output, status, code):
    imported(store, Codex(1).prompt("Run").tool("shell", {"command": ["bash", "-lc", "make"]}, output).save())

    (result,) = stored(store, "tool.result")
    assert (result["status"], result["data"].get("exit_code")) == (status, code)
    assert stored(store, "tool.call")[0]["data"]["command"] == "make"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("apply_patch", PATCH),
        ("apply_patch", {"input": PATCH}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("shell", {"command": ["bash", "-lc", f"apply_patch <<'EOF'\n{PATCH}\nEOF"]}),
        ("exec", f"const p = {json.dumps(PATCH)};\nawait tools.apply_patch(p);"),
    ],
)
def test_a_patch_is_an_edit_in_each_of_its_forms_unless_it_failed(store, tool, arguments):
    run = Codex(1).prompt("Patch").tool(tool, arguments, "apply_patch verification failed: no such line")
    imported(store, run.tool(tool, arguments, APPLIED).save())

    (edit,) = stored(store, "file.edit")
    assert [edit["data"][key] for key in ("path", "before", "after")] == [f"{FOLDER}/a.py", "x = 1\n", "x = 2\n"]
    assert [event["status"] for event in stored(store, "tool.result")] == ["error", "ok"]


def test_files_are_added_moved_and_deleted(store):
    text = "*** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\n*** Move to: c\n*** Delete File: d\n*** End Patch"
    imported(store, Codex(1).prompt("Patch").tool("apply_patch", text, APPLIED).save())

    changes = [(event["data"]["change"], event["name"][-1]) for event in stored(store, "file.edit")]
    assert changes == [("create", "a"), ("move", "c"), ("delete", "d")]


def test_the_root_has_the_checkout_and_repeated_totals_count_once(store):
    run, usage = Codex(1).prompt("Hi").say("Hello"), {"input_tokens": 70, "output_tokens": 7}
    for _ in range(2):
        run.line("event_msg", type="token_count", info={"total_token_usage": usage, "last_token_usage": usage})
    imported(store, run.save())

    assert [event["data"] for event in stored(store, "llm.call")] == [{"provider": "openai", "model": "gpt-x", **usage}]
    root = stored(store, "span")[0]["data"]
    assert (root["branch"], root["base_commit"]) == ("main", "a" * 40)


@pytest.mark.parametrize("order", [1, -1])
def test_a_fork_leaves_out_its_replay_of_the_parent(store, order):
    parent = Codex(1).prompt("One").say("1")
    fork = Codex(2, at=parent.now + 100, forked_from_id=parent.id)
    fork.records += [{**record, "timestamp": fork.records[0]["timestamp"]} for record in parent.records]
    imported(store, *[parent.save(), fork.prompt("Two").say("2").save()][::order])

    assert (texts(store, parent.id), texts(store, fork.id)) == (["One", "1"], ["Two", "2"])
    assert stored(store, "span", fork.id)[0]["links"][0]["cid"] == parent.id


def test_a_subagent_is_linked_to_its_parent(store):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": run_id(1)}}}
    imported(store, Codex(2, source=source).prompt("Count").say("3").save())

    assert stored(store, "span")[0]["links"][0]["cid"] == run_id(1)


def test_a_thread_that_is_spread_over_files_is_one_bundle(store):
    first = Codex(1).prompt("Again").say("1")
    second = Codex(1, at=first.now, history_base={"thread_id": first.id, "end_ordinal_exclusive": 8})
    path = first.save()
    second.line("world_state").prompt("Again").say("2").save(path.with_stem(f"{path.stem}_{run_id(9)}"))
    imported(store, path.parent)

    assert texts(store, first.id) == ["Again", "1", "Again", "2"]


def test_a_file_that_was_compressed_later_adds_nothing(store):
    imported(store, path := rename(Codex(1)).save())
    (packed := path.with_suffix(".jsonl.zst")).write_bytes(zstandard.compress(path.read_bytes()))

    assert imported(store, packed)[0].bundles == {run_id(1): 0}


def test_the_old_shape_has_no_times_to_trust(store):
    run = Codex(1)
    header = {"id": run.id, "timestamp": "2025-08-01T10:00:00Z", "instructions": None}
    said = [("user", "<environment_context>\n<cwd>/srv/old</cwd>"), ("user", "Hi"), ("assistant", "Hello")]
    run.records = [header, *({"type": "message", "role": role, "content": [{"text": text}]} for role, text in said)]
    imported(store, run.save())

    assert (texts(store), stored(store, "span")[0]["data"]["project"]) == (["Hi", "Hello"], "/srv/old")
    assert all(event["ts_inferred"] for event in stored(store))
