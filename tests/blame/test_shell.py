"""Edits that an agent made with a shell command."""

import pytest

from tests.support.stores import T0, stored
from tests.support.transcripts import Claude, Codex, patch

OLD, NEW = "BURST = 10", "BURST = 25"
HUNK = {"oldStart": 4, "oldLines": 1, "newStart": 4, "newLines": 1, "lines": [f"-{OLD}", f"+{NEW}"]}
DOCUMENT = "cat > app/new.py <<'EOF'\nRETRIES = 3\nEOF"


def shell(run, command, *files, **diff):
    files = [{**file, "filePath": f"{run.folder}/{file['filePath']}"} for file in files]
    diff = {"files": files, "changedFiles": [file["filePath"] for file in files], **diff}
    return run.tool("Bash", {"command": command}, "", {"bashEditDiff": diff})


def changed(*hunks, path="app/limits.py", **flags):
    return {"filePath": path, "hunks": list(hunks), **flags}


@pytest.fixture
def run(repo):
    return Claude(1, repo.root).prompt("Raise the burst")


def test_a_recorded_diff_is_blamed(repo, run):
    repo.record(shell(run, "git checkout -b burst && sed -i s/10/25/ app/limits.py", changed(HUNK)))
    repo.replace(OLD, NEW)
    repo.commit()
    (found,) = repo.blame(NEW)

    assert (found.id, found.confidence, found.prompt) == (run.id, 0.95, "Raise the burst")


@pytest.mark.parametrize("hunks", [[], [{"newStart": 1, "newLines": 1, "lines": ["+RETRIES = 3"]}]])
def test_a_here_document_that_the_diff_also_shows_is_one_edit(repo, store, run, hunks):
    repo.record(shell(run, DOCUMENT, changed(*hunks, path="app/new.py", created=True)))
    repo.write("app/new.py", "RETRIES = 3\n")

    assert [edit["data"]["change"] for edit in stored(store, "file.edit")] == ["create"]
    assert repo.blame("RETRIES", "app/new.py").attributions[0].confidence == 0.95


def test_a_deleted_file_is_an_edit_that_lasts(repo, library, run):
    gone = {"newStart": 0, "newLines": 0, "lines": [f"-{OLD}"]}
    repo.record(shell(run, "rm app/limits.py", changed(gone, deleted=True)))
    (repo.root / "app/limits.py").unlink()

    assert [found.id for found in library.blame(commit=repo.commit())] == [run.id]
    assert "limits.py (deleted, kept)" in library.replay(run.id).text


@pytest.mark.parametrize("hunks", [None, [], [{"newStart": 1, "newLines": 9, "lines": [" import time"]}]])
def test_a_file_whose_lines_are_not_recorded_is_only_perhaps_the_agents(repo, library, run, hunks):
    files = [] if hunks is None else [changed(*hunks)]
    repo.record(shell(run, "python fix.py", *files, changedFiles=[f"{repo.root}/app/limits.py"]).say("Tests pass."))
    repo.replace(OLD, NEW)
    commit, blame, summary = repo.commit(), repo.blame(NEW), library.summary(run.id)

    assert [found.confidence for found in blame] == [0.3] and "may have written app/limits.py:4" in blame.text
    assert "wrote 0, and perhaps 1 more, of its 1 new line" in library.blame(commit=commit).text
    assert "changed; not all of its lines are recorded" in summary.text and not summary.findings
    assert repo.authors("RATE_LIMIT_WINDOW = 60") == []
    repo.replace(NEW, "BURST = 99")
    assert repo.authors("BURST = 99") == []


def test_overlapping_commands_give_one_edit_which_yields_to_a_surer_one(repo, store, run):
    for command in ("sleep 9", "make"):
        shell(run, command, changed(HUNK), shared=True)
    repo.record(run)
    repo.replace(OLD, NEW)
    assert len(stored(store, "file.edit")) == 1
    assert repo.blame(NEW).attributions[0].doubts == ["another command ran in the checkout at the same time"]

    repo.record(Claude(2, repo.root, at=T0 - 5).prompt("Raise it").edit("app/limits.py", OLD, NEW))
    assert repo.authors(NEW) == [2, 1]


def test_what_git_brings_in_is_not_the_agents(repo, run):
    repo.record(shell(run, "cd app && git pull", changed(HUNK)))
    repo.replace(OLD, NEW)

    assert repo.authors(NEW) == []


@pytest.mark.parametrize("vendor", [Claude, Codex])
@pytest.mark.parametrize(("rest", "authors"), [("\npytest", [1]), ("", [])])
def test_a_here_document_counts_if_only_a_later_command_can_have_failed(repo, vendor, rest, authors):
    repo.record(vendor(1, repo.root).prompt("Add retries").shell(DOCUMENT + rest, "failed", 1))
    repo.write("app/new.py", "RETRIES = 3\n")

    assert repo.authors("RETRIES", "app/new.py") == authors


def test_codex_reports_a_patch_but_not_the_here_document_beside_it(repo, store):
    command = f"{DOCUMENT}\napply_patch <<'EOF'\n{patch('app/limits.py', OLD, NEW)}\nEOF"
    run = Codex(1, repo.root).prompt("Raise it").shell(command)
    output = run.records.pop()
    changes = {f"{repo.root}/app/limits.py": {"type": "update", "unified_diff": f"@@ -4 +4 @@\n-{OLD}\n+{NEW}\n"}}
    item = {"type": "FileChange", "id": output["payload"]["call_id"], "status": "completed", "changes": changes}
    repo.record(run.line("event_msg", type="item_completed", item=item).add(output))

    assert [edit["data"]["after"] for edit in stored(store, "file.edit")] == [f"{NEW}\n", "RETRIES = 3\n"]
