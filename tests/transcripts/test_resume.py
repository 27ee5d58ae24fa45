import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from crumbs_core.errors import CrumbsError
from crumbs_mcp._queries.resume import plan_resume
from tests.support.processes import crumbs
from tests.support.stores import T0, event, write
from tests.support.transcripts import VENDORS, Claude, Codex, OpenCode, imported, rename

COMMANDS = {
    "claude": "claude --resume {}",
    "codex": "codex resume {}",
    "gemini": "gemini --resume {}",
    "copilot": "copilot --resume={}",
    "opencode": "opencode --session {}",
    "cursor": "cursor-agent --resume {}",
}


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """The only `claude` on the PATH. It prints its arguments, folder and input, and exits with 7."""
    (program := tmp_path / "bin" / "claude").parent.mkdir()
    source = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), input()])); sys.exit(7)"
    program.write_text(f"#!{sys.executable}\n{source}", encoding="utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    return program


def git(*arguments, at=T0):
    who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    dated = {**os.environ, "GIT_COMMITTER_DATE": f"{at:.0f} +0000"}
    return subprocess.check_output(["git", *who, *arguments], env=dated, encoding="utf-8").strip()


def commit(at):
    git("commit", "-q", "--allow-empty", "-m", "Work", at=at)
    return git("rev-parse", "HEAD")


@pytest.mark.parametrize("vendor", VENDORS)
def test_it_gives_the_vendors_command_and_notices_a_deleted_run(store, project, vendor):
    run = rename(VENDORS[vendor](1, project))
    imported(store, path := run.save())

    plan = plan_resume(store, run.id)
    assert (plan.line, plan.warnings) == (f"cd {project} && {COMMANDS[vendor].format(run.id)}", [])
    path.unlink()
    assert f"{vendor} has deleted it" in plan_resume(store, run.id).warnings[0]


def test_a_run_that_was_moved_is_kept_and_a_row_that_was_deleted_is_not(store, project):
    codex, opencode = rename(Codex(1, project)), rename(OpenCode(2, project))
    imported(store, path := codex.save(), opencode.save())
    path.parents[3].rename(path.parents[4] / "archived_sessions")
    with closing(sqlite3.connect(opencode.save())) as database, database:
        database.execute("DELETE FROM session")

    assert [len(plan_resume(store, run.id).warnings) for run in (codex, opencode)] == [0, 1]


def test_it_prints_a_line_for_a_shell_and_starts_the_agent_only_when_asked(store, project, stand_in):
    (folder := project / "it's a $(shop)").mkdir()
    imported(store, (run := rename(Claude(1, folder))).save())
    expected = [["--resume", run.id], str(folder), "hello"]

    line = crumbs("resume", run.id[:8]).stdout
    assert json.loads(subprocess.run(line, shell=True, input=b"hello", capture_output=True).stdout) == expected
    assert json.loads(crumbs("resume", run.id, "--run", input="hello", status=7).stdout) == expected


def test_a_missing_folder_or_program_starts_nothing(store, project, stand_in):
    imported(store, (run := rename(Claude(1, project / "gone"))).save())

    assert "is not on this machine" in crumbs("resume", run.id, "--run", status=2).stderr
    stand_in.unlink()
    assert "`claude` is not on the PATH" in crumbs("resume", run.id, "--run", status=2).stderr


def test_a_subagent_is_resumed_through_its_parent(store, project):
    parent, child = rename(Claude(1, project)), Claude(1, project / "elsewhere")
    child.agent = "a7"
    imported(store, parent.save(), rename(child).save())

    assert plan_resume(store, "a7").line == f"cd {project} && claude --resume {parent.id}"


@pytest.mark.parametrize("vendor", ["claude", "codex"])
def test_it_warns_of_later_commits_another_branch_and_changed_edits(store, project, vendor):
    git("init", "-q", "-b", "main")
    base = commit(T0 - 100)
    run = rename(Codex(1, project, commit=base) if vendor == "codex" else Claude(1, project))
    (project / "limits.py").write_text("WINDOW_SECONDS = 60\n", encoding="utf-8")
    commit(T0 + 5)
    imported(store, run.save())
    assert plan_resume(store, run.id).warnings == []

    head = commit(T0 + 1000)
    git("switch", "-q", "-c", "next")
    (project / "limits.py").write_text("WINDOW_SECONDS = 90\n", encoding="utf-8")
    assert plan_resume(store, run.id).warnings == [
        "The checkout has moved on since the run: it is on next, and the run was on main; "
        f"it has 1 later commit, up to {head[:7]}; what it wrote in limits.py has been changed."
    ]


def test_it_warns_of_a_checkout_that_lacks_the_runs_commit(store, project):
    git("init", "-q", "-b", "main")
    commit(T0 - 100)
    imported(store, (run := rename(Codex(1, project))).save())

    assert "does not build on the run's commit aaaaaaa" in plan_resume(store, run.id).warnings[0]


@pytest.mark.parametrize("data", [{}, {"agent": "sh", "run_id": "x"}, {"agent": "claude", "run_id": "--yes"}])
def test_a_bundle_chooses_neither_the_program_nor_its_options(store, data):
    write(store, "b1", event("span", "run", data, id="run0"))

    with pytest.raises(CrumbsError, match=r"no imported run|is none that claude gives"):
        plan_resume(store, "b1")
