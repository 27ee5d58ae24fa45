"""An agent's line is found, whatever has happened to it since."""

import pytest

from crumbs_recorder._shared.ids import bundle_id
from tests.support.stores import T0
from tests.support.transcripts import VENDORS, Claude, Codex

OLD, NEW = "RATE_LIMIT_WINDOW = 60\n", "WINDOW_SECONDS = 60\n"
CALL = "    return notify(recent, channel='ops', retries=3) and len(recent) < BURST\n"
RETURN = "    return len(recent) < BURST\n"
MODULE = "def refill(bucket, seconds):\n    bucket.tokens += seconds * bucket.rate\n    return bucket.tokens\n"


@pytest.mark.parametrize("vendor", VENDORS)
def test_each_vendors_edit_is_found_before_and_after_its_commit(repo, vendor):
    run = repo.ship(VENDORS[vendor](1), OLD, NEW)
    (uncommitted,) = repo.blame(NEW.strip())
    commit = repo.commit()
    (found,) = repo.blame(NEW.strip())

    assert (found.id, found.agent, found.prompt) == (bundle_id(run.id), vendor, "Change the limits")
    assert (uncommitted.seq, uncommitted.commit, found.commit) == (found.seq, None, commit)
    assert (found.confidence >= 0.8) == (vendor != "cursor")
    assert repo.library.blame(commit=commit).attributions == [found]


def test_it_follows_shifts_renames_and_moves_to_another_file(repo):
    repo.ship(Codex(1), RETURN, CALL)
    repo.commit()
    repo.replace("import time\n", '"""Limits."""\n\nimport time\n')
    repo.commit()
    repo.git("mv", "app/limits.py", "app/rate é.py")
    assert repo.authors("notify", "app/rate é.py") == [1]
    repo.commit()
    assert repo.authors("notify", "app/rate é.py") == [1]

    head, _, function = (repo.root / "app/rate é.py").read_text(encoding="utf-8").partition("def ")
    repo.write("app/rate é.py", head + MODULE * 2)
    repo.write("app/checks.py", f"{MODULE}def {function}")
    assert repo.authors("notify", "app/checks.py") == [1]
    moved = repo.commit()
    assert repo.authors("notify", "app/checks.py") == [1]
    assert not repo.library.blame(commit=moved)


@pytest.mark.parametrize("committed_first", [True, False])
@pytest.mark.parametrize(
    "formatted",
    [
        '\treturn notify( recent,channel = "ops",retries = 3 ) and len(recent)<BURST;\r\n',
        '    return (\n        notify(\n            recent,\n            channel="ops",\n'
        "            retries=3,\n        )\n        and len(recent) < BURST\n    )\n",
    ],
)
def test_it_looks_past_formatting(repo, formatted, committed_first):
    repo.ship(Claude(1), RETURN, CALL)
    if committed_first:
        repo.commit()
        repo.record(Codex(2, at=repo.now).prompt("Format").edit("app/limits.py", CALL, formatted))
    repo.replace(CALL, formatted)
    assert repo.authors("channel") == [1]
    repo.commit()
    assert repo.authors("channel") == repo.authors("retries") == [1]


def test_lines_that_were_joined_keep_their_author(repo):
    repo.ship(Codex(1), "BURST = 10\n", 'BURST = 10\nEXEMPT = [\n    "health",\n    "metrics",\n]\n')
    repo.replace('[\n    "health",\n    "metrics",\n]', '["health", "metrics"]')
    assert repo.authors("EXEMPT") == [1]


@pytest.mark.parametrize("folder", ["/home/ci/work/checkout-7", "C:\\Users\\dev\\src\\api", "{}/.claude/worktrees/fix"])
def test_the_run_had_the_repository_at_another_path(repo, folder):
    repo.ship(Claude(1, folder.format(repo.root)), OLD, NEW)
    repo.commit(at=T0 + 9 * 86_400)
    assert repo.authors("WINDOW_SECONDS") == [1]


def test_a_worktrees_uncommitted_line_and_its_merge(repo, tmp_path):
    main = repo.root
    repo.git("worktree", "add", "-q", "-b", "fix", tmp_path / "fix")
    repo.root = tmp_path / "fix"
    repo.ship(Claude(1, repo.root), OLD, NEW)
    assert repo.authors("WINDOW_SECONDS") == [1]
    repo.commit()
    repo.root = main
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "fix")
    assert repo.authors("WINDOW_SECONDS") == [1] and len(repo.library.blame(commit="HEAD")) == 1


@pytest.mark.parametrize("hours", [-11, 9])
def test_a_clock_in_the_wrong_zone(repo, hours):
    repo.ship(Claude(1, at=T0 + hours * 3600), OLD, NEW)
    repo.commit()
    assert repo.authors("WINDOW_SECONDS") == [1]


def test_replacements_within_lines_go_to_the_last_to_change_each(repo):
    repo.ship(Claude(1), "RATE_LIMIT_WINDOW", "WINDOW_SECONDS")
    repo.ship(Claude(2, at=T0 + 60), "= 60", "= 90")
    repo.replace("BURST = 10\n", "BURST = 10\nRETRY_AFTER = WINDOW_SECONDS\n")
    repo.commit()
    assert [repo.authors(text) for text in ("= 90", "time.time()", "RETRY_AFTER")] == [[2], [1], []]


def test_a_new_file_that_was_renamed_before_git_saw_it(repo):
    repo.record(Claude(1, repo.root).prompt("Add").tool("Write", {"file_path": "app/draft.py", "content": MODULE}))
    repo.write("app/bucket.py", MODULE)
    assert repo.authors("+=", "app/bucket.py") == [1]


def test_a_masked_line_is_found_and_shown_masked(repo):
    repo.ship(Codex(1), "BURST = 10\n", 'BURST = 10\nALERT_ADDRESS = "ann@example.com"\n')
    repo.commit()
    blame = repo.blame("ALERT")
    assert len(blame) == 1 and "<email:" in blame.text and "ann@" not in blame.text

    repo.replace("ann@", "bob@")
    assert repo.authors("ALERT") == []


def test_a_line_with_a_name_and_an_address_is_found(repo):
    repo.ship(Codex(1), "BURST = 10\n", 'BURST = 10\nSAMPLE_LABEL = "for Raj Patel, 14 Mill Lane, Leeds LS1 4AP"\n')
    repo.commit()
    assert repo.authors("SAMPLE_LABEL") == [1]
    assert "for <name:" in repo.blame("SAMPLE_LABEL").text


def test_a_folder_without_git(repo):
    repo.ship(Codex(1, repo.root), OLD, NEW)
    (repo.root / ".git").rename(repo.root.parent / "away")
    assert (repo.authors("WINDOW_SECONDS"), repo.authors("BURST = 10")) == ([1], [])
