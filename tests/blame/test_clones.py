"""Histories that are cut, and paths that git quotes."""

import shutil

import pytest

from crumbs_mcp._runs.repository import Repository
from tests.support.transcripts import Claude

OLD, NEW = "BURST = 10", "BURST = 25"


def cut(repo, tmp_path, how):
    """Hide the history before HEAD."""
    if how == "clone":
        repo.git("clone", "-q", "--depth", "1", repo.root.as_uri(), tmp_path / "clone")
        shutil.rmtree(repo.root / ".git")
        shutil.move(tmp_path / "clone/.git", repo.root)
    else:
        repo.git("replace", "--graft", "HEAD", *([repo.first] if how == "graft over commits" else []))


@pytest.mark.parametrize("how", ["clone", "graft", "graft over commits"])
def test_the_commit_at_a_cut_is_never_named_as_the_author(repo, library, tmp_path, how):
    run = repo.ship(Claude(1, repo.root), OLD, NEW)
    repo.replace("import time", "import time\nSTRICT = 'always'")
    repo.commit()
    repo.write("notes.txt", "unrelated\n")
    boundary = repo.commit()
    cut(repo, tmp_path, how)
    repo.git("config", "blame.showRoot", "true")
    repo.replace("WINDOW = 60", "WINDOW = 90")
    later = repo.commit()
    by_person, by_agent, whole = repo.blame("STRICT"), repo.blame(NEW), library.blame(commit=boundary)

    for blame in (by_person, by_agent, whole):
        assert "history is cut" in blame.text and "cannot know" in blame.text
    assert boundary[:7] not in by_person.text + by_agent.text
    assert (by_person.attributions, whole.attributions) == ([], [])
    assert [(found.id, found.commit) for found in by_agent] == [(run.id, None)]
    assert "only the transcript speaks for it" in by_agent.text
    assert f"dates from commit {later[:7]}" in repo.blame("WINDOW = 90").text

    repository = Repository(repo.root)
    assert repository.last_to_change(later, "app/limits.py", 2) is None
    assert repository.between(repo.first, later) is None
    assert [revision.id for revision in repository.between(boundary, later)] == [later]


@pytest.mark.parametrize("name", ['say "hi"', "back\\slash", "a\tb", "two words", 'größe "x"', "[id]*?", ":(top)"])
def test_any_file_name_is_followed_through_a_move(repo, library, name):
    path, line = f"{name}.py", "RETRY_DELAYS = [1, 5, 25, 125]\n"
    repo.write(path, "MODE = 'fast'\n")
    repo.commit(at=repo.now + 1)
    run = repo.ship(Claude(1, repo.root), "MODE = 'fast'\n", f"MODE = 'fast'\n{line}", path)
    commit = repo.commit()

    assert [(found.id, found.path, found.commit) for found in library.blame(path, 2)] == [(run.id, path, commit)]
    assert [found.id for found in library.blame(commit=commit)] == [run.id]
    assert Repository(repo.root).between(repo.first, commit)[0].files == [path]
    repo.replace(line, "", path)
    repo.replace(OLD, line + OLD)
    repo.commit()
    assert repo.authors("RETRY_DELAYS") == [1]
