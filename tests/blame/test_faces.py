import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters

from crumbs_mcp._render.tokens import count_tokens
from tests.support.processes import CRUMBS, crumbs
from tests.support.stores import T0
from tests.support.transcripts import Claude, Codex

PATH = "app/limits.py"


@pytest.fixture
def run(repo):
    run = Claude(1, repo.root).prompt("Clients are throttled too early. Raise the burst.").say("To 50?").prompt("Yes")
    run.shell("pytest", "FAILED test_burst - assert 10 == 50", 1).edit(PATH, "BURST = 10", "BURST = 50")
    repo.record(run.shell("pytest", "LATER 1 passed").say("Done."))
    repo.replace("BURST = 10", "BURST = 50")
    return run


def test_the_tool_gives_the_run_edit_prompt_and_what_was_seen(repo, run):
    async def ask():
        async with Client(StdioServerParameters(command=CRUMBS, args=["mcp"], env=dict(os.environ))) as client:
            return [await client.call_tool("blame_line", {"path": PATH, "line": line}) for line in (4, 3, 99)]

    written, other, bad = asyncio.run(ask())
    text = written.content[0].text
    for part in ("claude run 00000001", "confidence high", "BURST = 50", "«Yes»", "too early", "assert 10 == 50"):
        assert part in text
    assert "LATER" not in text
    assert not other.is_error and "No recorded agent" in other.content[0].text and bad.is_error


@pytest.mark.parametrize("place", ["limits.py:4", "app/limits.py:4:9", "/srv/release/app/limits.py:4"])
def test_the_command_takes_paths_as_people_have_them(repo, run, place):
    (line,) = crumbs("blame", place, "--json", cwd=repo.root / "app").stdout.splitlines()
    found = json.loads(line)
    (edit,) = repo.library.events(run.id, kind="file.edit")
    assert (found["id"], found["seq"], found["confidence"]) == (run.id, edit["seq"], 0.95)


def test_nothing_found_exits_with_1(run):
    assert crumbs("blame", f"{PATH}:3", "--json", status=1).stdout == ""
    assert "no recorded agent wrote any" in crumbs("blame", "--commit", "HEAD", status=1).stdout


def test_a_commit_is_shared_out_with_its_removals_and_the_rest(repo, run):
    repo.ship(
        Codex(2, repo.root, T0 + 60), "import time\n", "import time\n\nfrom app import audit\nLOG = audit.open()\n"
    )
    repo.ship(Codex(3, repo.root, T0 + 90), "    if not recent:\n        return True\n", "")
    repo.write("README.md", "Written by a person.\n")
    repo.commit()
    blame = repo.library.blame(commit="main")

    assert [(found.id[7], found.lines) for found in blame] == [("2", [3, 4]), ("1", [7]), ("3", [])]
    assert "wrote 3 of its 4 new lines" in blame.text and "By no recorded agent: README.md:1" in blame.text
    small = repo.library.blame(commit="main", max_tokens=200)
    assert count_tokens(small.text) <= 200 and "codex run" in small.text and "blame_line(" in small.text
    assert small.attributions == blame.attributions


def test_bad_input_names_its_cause(repo, run, tmp_path):
    (tmp_path / "outside.py").write_text("SECRET = 1\n", encoding="utf-8")
    (repo.root / "link.py").symlink_to(tmp_path / "outside.py")
    repo.write("image.png", "\0\1\2")
    for *arguments, message in [
        (PATH, "Give a path and a line"),
        (f"{PATH}:0", "counted from 1"),
        (f"{PATH}:99", "has 11 lines"),
        ("absent.py:1", "There is no file"),
        ("../outside.py:1", "There is no file"),
        ("link.py:1", "There is no file"),
        ("image.png:1", "binary"),
        ("--commit=--output=x", "is no commit"),
    ]:
        assert message in crumbs("blame", *arguments, status=2).stderr
