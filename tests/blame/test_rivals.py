"""A wrong name is worse than none."""

import pytest

from tests.support.stores import T0
from tests.support.transcripts import Claude, Codex, Cursor

PATH = "app/limits.py"
OLD, NEW, OTHER = "RATE_LIMIT_WINDOW = 60\n", "WINDOW_SECONDS = 60\n", "WINDOW_MINUTES = 1\n"


def test_the_run_that_shipped_and_not_the_first_to_touch_the_symbol(repo):
    repo.ship(Claude(1), OLD, NEW)
    first = repo.commit()
    repo.ship(Codex(2, at=T0 - 7200), NEW, "WINDOW_SECONDS = 0\n")
    repo.commit()
    assert repo.authors("WINDOW_SECONDS") == [2]
    assert [found.id[:8] for found in repo.library.blame(PATH, 3, commit=first)] == ["00000001"]


def test_of_two_equal_edits_the_later_comes_first_with_a_doubt(repo):
    repo.record(Claude(1).prompt("Rename").edit(PATH, OLD, NEW))
    repo.ship(Codex(2, at=T0 + 600), OLD, NEW)
    repo.commit()
    best, other = repo.blame("WINDOW_SECONDS")
    assert (best.agent, other.agent) == ("codex", "claude") and 0.8 > best.confidence > other.confidence


def test_content_orders_runs_whose_clocks_disagree(repo):
    repo.ship(Claude(1, at=T0 + 900), OLD, NEW)
    repo.ship(Claude(2, at=T0 + 600), NEW, OTHER)
    repo.ship(Codex(3, at=T0 - 7200), OTHER, NEW)
    repo.commit()
    assert repo.authors("WINDOW_SECONDS")[0] == 3


def test_a_line_that_came_back_goes_to_the_run_that_brought_it(repo):
    for number, old, new in [(1, OLD, NEW), (2, NEW, OLD), (3, OLD, NEW)]:
        repo.ship(Claude(number, at=repo.now + 300), old, new)
        repo.commit()
    assert repo.authors("WINDOW_SECONDS") == [3]


def test_the_run_that_made_the_commit_beats_a_later_one(repo):
    run = repo.ship(Claude(1), OLD, NEW)
    run.shell("git commit -am Rename", f"[main {repo.commit()[:7]}] Rename")
    repo.record(run, Claude(2, at=T0 + 600).prompt("Rename").edit(PATH, OLD, NEW))
    assert repo.authors("WINDOW_SECONDS") == [1, 2]


@pytest.mark.parametrize(
    "run",
    [
        lambda r: Claude(1).tool("Edit", {"file_path": PATH, "old_string": OLD, "new_string": NEW}, "No", failed=True),
        lambda r: Claude(1).edit(PATH, f"{NEW}BURST = 5\n", f"{NEW}BURST = 10\n"),
        lambda r: Claude(1).edit(PATH, OLD, NEW).edit(PATH, NEW, OLD),
        lambda r: Claude(1).edit(PATH, OLD, NEW).shell("git checkout -- app"),
        lambda r: Claude(1).edit("lib/limits.py", OLD, NEW),
        lambda r: Claude(1, "/srv/blog").edit(PATH, "PAGES = 3\nTHEME = 'dark'\n", f"PAGES = 3\n{NEW}THEME = 'dark'\n"),
        lambda r: Claude(1, at=T0 + 3 * 86_400).edit(PATH, OLD, NEW),
        lambda r: Codex(1, commit=r.git("rev-parse", "HEAD")).edit(PATH, OLD, NEW),
        lambda r: Claude(1).edit(PATH, OLD, "WINDOW_SECONDS = 600\n"),
    ],
    ids=[
        "failed",
        "context",
        "undone",
        "discarded",
        "namesake",
        "other project",
        "days later",
        "later base",
        "similar",
    ],
)
def test_a_persons_line_goes_to_no_agent(repo, run):
    repo.replace(OLD, NEW)
    repo.commit()
    repo.record(run(repo))
    blame = repo.blame("WINDOW_SECONDS")
    assert not blame and "No recorded agent wrote it" in blame.text


@pytest.mark.parametrize("changed", ['label = "".join(parts) + a * (b + c)', 'label = " ".join(parts) + a * b + c'])
def test_a_small_change_by_a_person_is_no_formatting(repo, changed):
    repo.ship(Claude(1), "BURST = 10\n", 'BURST = 10\nlabel = " ".join(parts) + a * (b + c)\n')
    repo.replace('label = " ".join(parts) + a * (b + c)', changed)
    assert repo.authors("label") == []


def test_a_persons_copy_or_repeat_of_an_agents_line(repo):
    line = "    audit.record(calls)\n"
    repo.ship(Codex(1, repo.root), "def allowed(calls):\n", f"def allowed(calls):\n{line}")
    repo.replace("< BURST\n", f"< BURST\n\n\ndef denied(calls):\n{line}")
    repo.commit()
    assert [len(repo.library.blame(PATH, number)) for number in (8, 16)] == [1, 0]

    repo.replace(line, "")
    repo.commit()
    repo.replace("def allowed(calls):\n", f"def allowed(calls):\n{line}")
    assert repo.authors("audit") == []


@pytest.mark.parametrize("vendor", [Claude, Cursor])
def test_a_file_that_is_written_whole_claims_only_its_new_lines(repo, vendor):
    repo.replace(OLD, NEW)
    repo.commit()
    text = (repo.root / PATH).read_text(encoding="utf-8") + "MAX_CLIENTS = 500\n"
    run, call = vendor(1, repo.root, at=repo.now + 600).prompt("More"), {"path": PATH, "content": text}
    repo.record(
        run.tool("Write", call)
        if vendor is Claude
        else run.block("assistant", type="tool_use", name="Write", input=call)
    )
    repo.write(PATH, text)
    assert [repo.authors(text) for text in ("MAX_CLIENTS", "WINDOW_SECONDS", "BURST = 10")] == [[1], [], []]


@pytest.mark.parametrize("line", ["", "    else:", "        return None", "});", "import os", "        pass"])
def test_boilerplate_attributes_nothing(repo, line):
    repo.ship(Codex(1, repo.root), "BURST = 10\n", f"BURST = 10\n{line}\n")
    assert "boilerplate" in repo.library.blame(PATH, 5).text
    assert not repo.library.blame(commit=repo.commit())
