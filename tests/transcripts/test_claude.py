import shutil
import time

import pytest

from crumbs_ingest.importers.formats.transcripts import builder
from tests.support.stores import stored
from tests.support.transcripts import FOLDER, Claude, imported, rename


def prompts(store, cid=None):
    return [event["data"]["text"] for event in stored(store, "message", cid) if event["name"] == "user"]


def tokens(store, field):
    return sum(event["data"].get(field, 0) for event in stored(store, "llm.call"))


@pytest.mark.parametrize("in_two_imports", [False, True])
def test_usage_counts_once_for_the_lines_of_one_reply(store, in_two_imports):
    run = Claude(1).prompt("Hi").say("One", reply="m1", tokens=3, stop=None)
    if in_two_imports:
        imported(store, run.save())
    imported(store, run.say("Two", reply="m1", tokens=40).save())

    assert (tokens(store, "input_tokens"), tokens(store, "output_tokens")) == (100, 40)
    assert len(stored(store, "message")) == 3


def test_only_what_a_person_typed_is_a_prompt(store):
    run = Claude(1).prompt("<ide_opened_file>a.py</ide_opened_file>\nFirst").prompt("Caveat", isMeta=True)
    run.chain("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "Mid-turn"})
    run.prompt("<command-name>/clear</command-name>").prompt("[Request interrupted by user]")
    imported(store, run.prompt("<system-reminder>x</system-reminder>").prompt("Last").save())

    assert prompts(store) == ["First", "Mid-turn", "Last"]
    assert [event["data"] for event in stored(store, "state")] == [{"outcome": "interrupted"}]


def test_a_denied_or_failed_edit_is_no_edit(store):
    arguments = {"file_path": "/srv/a.py", "old_string": "a", "new_string": "b"}
    run = Claude(1).prompt("Edit").tool("Edit", arguments, "The user doesn't want to proceed.", failed=True)
    imported(store, run.tool("Edit", arguments, "<tool_use_error>Not found</tool_use_error>", failed=True).save())

    assert [event["status"] for event in stored(store, "tool.result")] == ["denied", "error"]
    assert [event["data"] for event in stored(store, "decision")] == [{"outcome": "denied", "tool": "Edit"}]
    assert stored(store, "file.edit") == []


def test_an_edit_is_widened_to_numbered_lines_and_keeps_its_tabs(store):
    imported(store, Claude(1).prompt("Edit").edit("a.go", "old()", "new()", "func f() {\n\tx := old()\n}\n").save())

    (edit,) = stored(store, "file.edit")
    assert [edit["data"][key] for key in ("before", "after", "start_line")] == ["\tx := old()\n", "\tx := new()\n", 2]


def test_a_result_that_was_written_before_its_call_waits_for_it(store):
    run = Claude(1, at=time.time() - 60).prompt("Edit").edit("a.py", "a", "b")
    call = run.records.pop(1)
    imported(store, run.save())
    imported(store, run.add(call).save())

    assert [event["name"] for event in stored(store, "tool.result")] == ["Edit"]
    assert len(stored(store, "file.edit")) == 1


def test_a_result_whose_call_is_lost_is_kept(store):
    run = Claude(1).prompt("Test").shell("make", code=2)
    del run.records[1]
    imported(store, run.save())

    assert [(event["name"], event["status"]) for event in stored(store, "tool.result")] == [("unknown tool", "error")]


def test_a_here_document_is_an_edit_unless_the_shell_expands_it(store):
    run = Claude(1).prompt("Write").shell("cd src && cat > a.py <<'EOF'\nx = '$1'\nEOF")
    imported(store, run.shell("cat > b.py <<EOF\nx = $1\nEOF").shell("cat > c.py <<EOF\nx\nEOF", code=1).save())

    edits = [(event["data"]["path"], event["data"]["after"]) for event in stored(store, "file.edit")]
    assert edits == [(f"{FOLDER}/src/a.py", "x = '$1'\n")]


def test_a_compaction_a_new_branch_and_a_title_are_kept(store):
    run = Claude(1).prompt("Hi").say("Hello")
    run.branch = "fix"
    run.chain("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": 9000})
    run.prompt("So far: greetings", isCompactSummary=True).add({"type": "custom-title", "customTitle": "Greeting"})
    imported(store, run.save())

    states = {event["name"]: event["data"] for event in stored(store, "state")}
    assert (states["branch"], states["compaction"]) == ({"branch": "fix"}, {"trigger": "auto", "input_tokens": 9000})
    assert (stored(store, "span")[0]["name"], prompts(store)) == ("Greeting", ["Hi"])


def test_a_run_ends_well_fails_or_is_still_under_way(store, library):
    failed = Claude(2).prompt("Hi").chain("assistant", isApiErrorMessage=True, message={"content": "Overloaded"})
    imported(store, rename(Claude(1)).save(), failed.save(), Claude(3).prompt("Hi").shell("ls").save())

    assert [row.status for row in sorted(library.list().bundles, key=lambda row: row.id)] == [
        "ok",
        "failed",
        "incomplete",
    ]


def test_a_subagent_is_a_bundle_that_is_linked_both_ways(store):
    parent, child = Claude(1), Claude(1)
    child.agent = "a7"
    parent.prompt("Delegate").tool("Agent", {"prompt": "Count"}, "3", {"agentId": "a7"}).say("3")
    imported(store, child.prompt("Count").shell("wc").say("3").save().parents[2], parent.save())

    (result,) = stored(store, "tool.result", parent.id)
    (root,) = stored(store, "span", result["data"]["subagent"])
    assert result["links"] == [{"cid": root["cid"], "id": root["id"]}]
    assert (root["links"][0]["cid"], root["session"]) == (parent.id, parent.id)
    assert len(stored(store, "tool.call")) == 2


def fork_of(original):
    fork = Claude(2, at=original.now + 100)
    fork.records = [{**record, "sessionId": fork.id} for record in original.records]
    return fork.prompt("Try another way").shell("ls").say("Tried.")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("held", [6, 1000])
def test_a_fork_holds_only_its_own_turns_whichever_is_imported_first(store, monkeypatch, order, held):
    monkeypatch.setattr(builder, "_MAX_EVENTS_HELD", held)
    monkeypatch.setattr(builder, "_EVENTS_HELD_BACK", 3)
    original = rename(Claude(1))
    fork = fork_of(original)
    imported(store, *[original.save(), fork.save()][::order])

    assert (prompts(store, original.id), prompts(store, fork.id)) == (["Rename WINDOW"], ["Try another way"])
    assert stored(store, "span", fork.id)[0]["links"][0]["cid"] == original.id
    assert (len(stored(store, "tool.call")), tokens(store, "output_tokens")) == (4, 30)


def test_a_fork_is_known_after_its_original_and_the_caches_are_gone(store):
    original = rename(Claude(1))
    imported(store, path := original.save())
    path.unlink()
    shutil.rmtree(store.index)
    imported(store, fork_of(original).save())

    assert prompts(store) == ["Rename WINDOW", "Try another way"]


def test_a_fork_whose_original_was_never_seen_keeps_the_shared_turns(store):
    imported(store, fork_of(rename(Claude(1))).save())

    assert prompts(store) == ["Rename WINDOW", "Try another way"]


def test_a_fork_that_is_imported_alone_says_where_its_earlier_turns_are(store):
    (original := rename(Claude(1))).save()
    (result,) = imported(store, fork_of(original).save())

    assert result.remarks == [f"it is a fork, and its earlier turns come with the transcript of {original.id}"]
